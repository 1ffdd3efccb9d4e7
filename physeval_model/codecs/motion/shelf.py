"""Training-time rollout for the `motion` codec."""

from collections.abc import Sequence

import numpy as np

from physeval_model.codecs.codec import Rehearse
from physeval_model.codecs.motion.decoding import decide, next_state, unhindered
from physeval_model.codecs.motion.encoding import encode
from physeval_model.codecs.motion.inputs import Inputs
from physeval_model.codecs.motion.labels import true_latent
from physeval_model.codecs.motion.patches import LEVER_M, Shapes, hand_shapes, join_shapes
from physeval_model.codecs.motion.replay import EXACT, size_m
from physeval_model.codecs.motion.state import State, attempt
from physeval_model.codecs.motion.takes import Takes
from physeval_model.geometry.poses import difference, displace, pose
from physeval_model.robot.robot import Robot

DIVERGED_M = 0.005
"""Further from the recording than this, its next moment is no longer the right answer.
A falling part may be behind by as much again as it fell in the last stride."""
BALL_DIVERGED_M, OPENING_DIVERGED_M = 0.01, 0.009
"""Wider, so that the network learns to bring back a ball that has sunk in, and to finish a grasp."""
NUDGED_SHARE = 0.15
NUDGE = np.array([0.0005, 0.0005, 0.0015, 0.05, 0.05, 0.0])
"""Some excerpts begin with parts a little askew, so that the network learns to let them settle."""
RETIMED_SHARE = 0.2
"""Some begin with parts slower or faster than they were, so that the network does not just repeat the last motion."""


class Shelf:
    """All the takes of one robot."""

    def __init__(self, robot: Robot, prepared: Sequence[tuple[Takes, Shapes, np.ndarray]], stride: int) -> None:
        self.robot, self.hands, self.stride = robot, hand_shapes(robot), stride
        takes, shapes, planes = zip(*prepared, strict=True)
        self.shapes, self.indices = join_shapes(shapes)
        self.planes = np.array(planes)
        self.scene_of = np.repeat(np.arange(len(takes)), [len(take.steps) for take in takes])
        padded = [_padded(take, self.indices.shape[1]) for take in takes]
        self.takes = Takes(*(np.concatenate(column) for column in zip(*padded, strict=True)))
        self.odds = np.cumsum(self.takes.interest, dtype=float)

    def rehearse(self, inputs: Inputs, rng: np.random.Generator, count: int, chunks: int, rehearse: Rehearse) -> None:
        robot, stride, span = self.robot, self.stride, chunks * self.stride
        moments = np.searchsorted(self.odds, rng.uniform(0, self.odds[-1], count))
        before, after = self.takes.steps[moments].T
        whole = before + after >= span
        moments = (moments - np.clip(rng.integers(1, span + 1, count), span - after, before))[whole]
        if not len(moments):
            return
        state, now = self.recorded(moments), self.at(moments)
        nudges = rng.normal(size=state.part_motions.shape) * NUDGE
        nudged = rng.random(state.shapes.shape) < NUDGED_SHARE
        state.Ts_world_part[nudged] = displace(state.Ts_world_part[nudged], nudges[nudged])
        retimed = rng.random(state.shapes.shape) < RETIMED_SHARE
        state.part_motions[retimed] *= rng.uniform(0, 2, (retimed.sum(), 1))
        for _ in range(chunks):
            tried = attempt(robot, state, self.takes.commands[moments[:, None] + np.arange(stride)].astype(float))
            encoded, moments = encode(self.hands, self.shapes, state, tried, mirror=rng), moments + stride
            then, decision = self.at(moments), unhindered(state, tried)
            if encoded:
                truth = true_latent(self.hands, self.shapes, state, tried, encoded, now, then)
                decision = decide(robot, state, tried, encoded, rehearse(inputs.tokens(encoded), truth))
            fallen_m = np.maximum(now.Ts_world_part[..., 2, 3] - then.Ts_world_part[..., 2, 3], 0)
            state, now = next_state(robot, state, tried, decision), then
            if (diverged := self._diverged(state, now, fallen_m)).any():
                state.overwrite(diverged, self.recorded(moments[diverged]))

    def _diverged(self, state: State, now: Takes, fallen_m: np.ndarray) -> np.ndarray:
        """A long part counts by its better end, since one that is only askew in a hand can still be put right."""
        levers_m, spans = self.shapes.levers[state.shapes], self.shapes.spans[state.shapes]
        allowed_m = np.where(self.shapes.is_ball[state.shapes], BALL_DIVERGED_M, DIVERGED_M)
        ends = pose(np.eye(3), np.stack([spans, -spans]))
        errors = difference(state.Ts_world_part @ ends, now.Ts_world_part @ ends)
        parts_m = size_m(errors, np.where(spans.any(axis=-1), LEVER_M / 3, levers_m)).min(axis=0) - fallen_m
        tools_m = size_m(difference(self.robot.tool_poses(state.Ts_world_link), now.Ts_world_tool))
        beyond = (
            (parts_m > allowed_m) & (state.shapes >= 0),
            tools_m > DIVERGED_M,
            np.abs(state.joints - now.joints)[:, self.hands.openings] > OPENING_DIVERGED_M,
        )
        return np.concatenate(beyond, axis=1).any(axis=1)

    def at(self, moments: np.ndarray) -> Takes:
        return Takes(*(a[moments].astype(float if a.dtype == np.float32 else a.dtype) for a in self.takes))

    def recorded(self, moments: np.ndarray) -> State:
        now, scenes = self.at(moments), self.scene_of[moments]
        earlier = self.at(moments - np.minimum(now.steps[:, 0], self.stride))
        opened = (now.joints - earlier.joints)[:, self.hands.openings, None]
        return State(
            now.joints,
            now.servo,
            self.robot.link_poses(now.joints),
            np.concatenate([difference(now.Ts_world_tool, earlier.Ts_world_tool), opened], axis=-1),
            self.indices[scenes],
            now.Ts_world_part,
            difference(now.Ts_world_part, earlier.Ts_world_part) * (now.rested == 0)[..., None],
            now.rested.astype(np.int64),
            self.planes[scenes],
        )


def _padded(take: Takes, parts: int) -> Takes:
    missing = len(take.steps), parts - take.rested.shape[1]
    Ts = np.concatenate([take.Ts_world_part, np.tile(np.eye(4, dtype=np.float32), (*missing, 1, 1))], axis=1)
    more = (0, 0), (0, missing[1])
    known = np.pad(take.known, more, constant_values=EXACT)
    return take._replace(Ts_world_part=Ts, rested=np.pad(take.rested, more), known=known)
