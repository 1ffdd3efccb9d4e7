"""Running episodes with the `motion` codec, and the moments that they yield."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from jaxtyping import Float, Int

from physeval_model.codecs.codec import Predict, Rollout
from physeval_model.codecs.motion.decoding import Decision, decide, next_state, part_way, unhindered
from physeval_model.codecs.motion.encoding import encode
from physeval_model.codecs.motion.inputs import EVERY_INPUT, Inputs
from physeval_model.codecs.motion.patches import hand_shapes, join_shapes, part_shapes
from physeval_model.codecs.motion.state import Attempt, State, attempt
from physeval_model.controls.images import draw_controls
from physeval_model.geometry.proximity import Obstacles
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.robot import Robot
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.world import Chunk, Controls, Observation, Size, Start, View

UNSEEN = 1e-6
"""A change of a joint or a pose that is too small to draw again for."""

Decide: TypeAlias = Callable[[State, Attempt, Int[np.ndarray, " batch"]], Decision]
"""How a stride turns out, given the episode that each row belongs to."""


class Stage:
    """A scene, and its painter once something is to be drawn."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self._lock = scene, threading.Lock()
        self._painter: Painter | None = None

    @property
    def painter(self) -> Painter:
        with self._lock:
            self._painter = self._painter or Painter(self.scene)
            return self._painter


@dataclass(frozen=True, eq=False)
class Moment(Observation):
    stage: Stage
    joints: Float[np.ndarray, " joint"]
    Ts_world_link: Float[np.ndarray, "link 4 4"]
    Ts_world_part: Float[np.ndarray, "part 4 4"]
    attempted_joints: Float[np.ndarray, " joint"]
    reference: tuple[Float[np.ndarray, "link 4 4"], Float[np.ndarray, "part 4 4"]]
    """Links and parts when this moment's stride began."""

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        chosen, painter = self.stage.scene.robot.select_cameras(cameras, size), self.stage.painter

        def draw(name: str) -> View:
            view = painter.view(name, chosen[name], self.Ts_world_link, self.Ts_world_part)
            return self.stage.scene.robot.cameras[name].distorted(view)

        return dict(zip(chosen, in_parallel(draw, chosen), strict=True))

    def controls(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, Controls]:
        scene, painter = self.stage.scene, self.stage.painter
        chosen, future = scene.robot.select_cameras(cameras, size), scene.robot.link_poses(self.attempted_joints)
        obstacles = Obstacles(scene.background, scene.plane, scene.fields, self.reference[1])

        def draw(name: str) -> Controls:
            reference = painter.scenery(name, chosen[name], *self.reference, coloured=False)
            controls = draw_controls(scene.robot, name, future, reference, obstacles)
            return scene.robot.cameras[name].distorted_controls(controls)

        return dict(zip(chosen, in_parallel(draw, chosen), strict=True))

    def looks_like(self, other: "Moment") -> bool:
        pairs = (
            (self.joints, other.joints),
            (self.Ts_world_part, other.Ts_world_part),
            (self.attempted_joints, other.attempted_joints),
        )
        return all(np.abs(mine - theirs).max(initial=0) < UNSEEN for mine, theirs in pairs)


class MotionRollout(Rollout):
    def __init__(self, robot: Robot, starts: Sequence[Start], inputs: Inputs = EVERY_INPUT) -> None:
        self._robot, self._hands, self._inputs = robot, hand_shapes(robot), inputs
        distinct = {id(start): start for start in starts}
        stages = in_parallel(lambda start: Stage(reconstruct(robot, start)), distinct.values())
        order = [list(distinct).index(id(start)) for start in starts]
        self._shapes, indices = join_shapes([part_shapes(stage.scene) for stage in stages])
        self.scenes = scenes = [stages[index].scene for index in order]
        Ts_world_part = np.tile(np.eye(4), (len(starts), indices.shape[1], 1, 1))
        for Ts, scene in zip(Ts_world_part, scenes, strict=True):
            Ts[: len(scene.parts)] = scene.Ts_world_part
        joints, planes = np.array([scene.joints for scene in scenes]), np.array([scene.plane for scene in scenes])
        self._state = State.at_rest(robot, joints, indices[order], Ts_world_part, planes)
        self._latest = []
        for index, scene, links in zip(order, scenes, self._state.Ts_world_link.copy(), strict=True):
            poses = links, scene.Ts_world_part
            self._latest.append(Moment(stages[index], scene.joints, *poses, scene.joints, poses))
        self.first = list(self._latest)

    def advance(self, targets: Mapping[int, Chunk], predict: Predict) -> dict[int, list[Observation]]:
        def by_network(state: State, tried: Attempt, episodes: np.ndarray) -> Decision:
            if not (encoded := encode(self._hands, self._shapes, state, tried)):
                return unhindered(state, tried)
            prediction = predict(self._inputs.tokens(encoded), episodes[encoded.crops.rows])
            return decide(self._robot, state, tried, encoded, prediction)

        return self.advance_by(targets, by_network)

    def advance_by(self, targets: Mapping[int, Chunk], decider: Decide) -> dict[int, list[Observation]]:
        robot, episodes = self._robot, np.array(list(targets))
        state = self._state.select(episodes)
        tried = attempt(robot, state, np.stack(list(targets.values())))
        decision = decider(state, tried, episodes)
        stride = tried.servo_path.shape[1]
        steps = part_way(robot, state, tried, decision, range(stride))
        self._state.overwrite(episodes, next_state(robot, state, tried, decision, steps[-1]))

        observations: dict[int, list[Observation]] = {episode: [] for episode in targets}
        for step, (joints, links, parts) in enumerate(steps):
            blocked = state.joints + (step + 1) / stride * (tried.joints - state.joints)
            attempted = np.where(state.joints == state.servo, tried.servo_path[:, step], blocked)
            for row, episode in enumerate(targets):
                latest = self._latest[episode]
                count = len(latest.Ts_world_part)
                reference = state.Ts_world_link[row], state.Ts_world_part[row, :count]
                moment = Moment(latest.stage, joints[row], links[row], parts[row, :count], attempted[row], reference)
                self._latest[episode] = latest if moment.looks_like(latest) else moment
                observations[episode].append(self._latest[episode])
        return observations
