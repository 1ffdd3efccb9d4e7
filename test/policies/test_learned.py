"""The bundled checkpoints against the twin's truth, and their parts against the robot's kinematics."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from physeval_model.errors import InputError
from physeval_model.policies.learned import CHECKPOINTS, checkpoint_path, load_policy
from physeval_model.policies.learned.checkpoint import read_checkpoint
from physeval_model.policies.learned.eyes import pool
from physeval_model.policies.learned.pixels import placed_pixels, small_views
from physeval_model.policies.learned.waypoints import Ending, Plan, hand_states, joint_targets
from physeval_model.robot.moves import hand_turn, tool_pose
from physeval_model.tasks import read_task
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.twin.layout import read_layout
from physeval_model.twin.scenes import SCENES
from physeval_model.twin.starts import Stream, generator, random_start, shifted
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Observation, View


class Senses(Observation):
    """Joints and altered images, and nothing else."""

    def __init__(self, observation, alter=lambda view: view):
        self.joints, self._views, self._alter = observation.joints, observation.views, alter

    def views(self, cameras=None, size=None):
        return {name: self._alter(view) for name, view in self._views(cameras, size).items()}


def start_of(robot, task, seed):
    return random_start(robot, task, generator(Stream.VALIDATION, seed))


def episode(robot, checkpoint, task, seed, alter=lambda view: view, policy_seed=0):
    """The twin's truth, and the commands."""
    twin, policy, chunks = TwinWorld(robot), load_policy(checkpoint, robot, task, policy_seed), []
    (observation,) = twin.reset([start_of(robot, task, seed)], [0])
    while (chunk := policy.act(Senses(observation, alter))) is not None:
        assert len(chunk) % 2 == 0
        chunks.append(chunk)
        observation = twin.step([chunk])[0][-1]
    return twin.truth()[0].success, np.concatenate(chunks)


def test_later_checkpoints_succeed_more_often(robot):
    early, middle, late = ({task: episode(robot, name, task, 0)[0] for task in SCENES} for name in CHECKPOINTS)
    assert sum(early.values()) < sum(middle.values()) < sum(late.values())
    assert sum(late.values()) >= 0.75 * len(SCENES)
    assert all(late[task] or any(episode(robot, "late", task, seed)[0] for seed in (1, 2, 3)) for task in SCENES)


def test_it_ignores_the_seed(robot):
    first, second = (episode(robot, "middle", "place", 0, policy_seed=seed)[1] for seed in (0, 1))
    np.testing.assert_array_equal(first, second)


def test_it_follows_a_thing_that_moves_after_the_first_look(robot):
    twin, followed_m = TwinWorld(robot), []
    for seed, shift_m in enumerate([(0.02, 0), (0, 0.02), (-0.02, 0), (0, -0.02)]):
        start, grasps = start_of(robot, "place", seed), []
        for sign in (-1, 1):
            policy = load_policy("late", robot, "place")
            hovering = policy.act(twin.reset([start], [0])[0])[-1]
            shifts_m = np.zeros((len(read_layout(start).things), 2))
            shifts_m[0] = sign * np.array(shift_m)
            moved = replace(shifted(start, shifts_m), joints=dict(zip(robot.joint_names, hovering, strict=True)))
            tips = robot.tool_poses(robot.link_poses(policy.act(twin.reset([moved], [0])[0])))[..., :3, 3]
            grasps.append(tips.reshape(-1, 3)[tips[..., 2].argmin(), :2])
        followed_m.append((grasps[1] - grasps[0]) @ shift_m / 0.02)
    assert np.mean(followed_m) > 0.02


@pytest.mark.parametrize("depth_m", [0, np.nan, np.inf])
def test_without_depth_it_fails_within_the_joints_limits(robot, depth_m):
    success, commands = episode(robot, "late", "stack", 0, lambda v: View(v.rgb, np.full_like(v.depth_m, depth_m)))
    assert not success
    assert ((robot.lower - 1e-9 <= commands) & (commands <= robot.upper + 1e-9)).all()


def test_its_keypoints_lie_on_the_things(robot):
    (card, network), start = read_checkpoint("early"), start_of(robot, "stack", 1)
    (observation,) = TwinWorld(robot).reset([start], [0])
    pixels = torch.from_numpy(placed_pixels(robot, small_views(robot, observation), observation.joints))[None]
    sight = pool(pixels, network.eyes(pixels, torch.tensor([card.tasks.index("stack")])), 64)
    for keypoint, thing in zip(sight.keypoints[0].numpy(), read_layout(start).things, strict=False):
        assert np.linalg.norm(keypoint - thing.position_m) < thing.half_size_m.max()


def test_a_hand_reaches_its_waypoint_and_the_other_stays(robot):
    waypoint = np.array([0.3, 0.15, 0.06, 0.4, 0.3, -0.2, 0.03, 1.0])
    path = np.array([waypoint, *[np.append(waypoint[:7], 0)] * 3])
    chunk = joint_targets(robot, robot.home, Plan({0: path}))
    T_world_tool = tool_pose(robot, robot.grippers[0], chunk[-1])
    np.testing.assert_allclose(T_world_tool[:3, 3], waypoint[:3], atol=1e-3)
    np.testing.assert_allclose(T_world_tool[:3, :3], hand_turn(0.4, np.hypot(0.3, 0.2), -np.arctan(2 / 3)), atol=0.01)
    np.testing.assert_allclose(
        hand_states(robot, chunk[-1]), [waypoint[:7], hand_states(robot, robot.home)[1]], 0, 0.01
    )
    assert len(chunk) * robot.period_s == pytest.approx(1.0, abs=0.1)
    np.testing.assert_allclose(joint_targets(robot, robot.home, Plan({0: path}, Ending.PARK))[-1], robot.home)


def test_the_checkpoints_are_small_and_of_one_run():
    cards = [read_checkpoint(name).card for name in CHECKPOINTS]
    assert cards[0].step < cards[1].step < cards[2].step
    assert len({card.model_dump_json(exclude={"step"}) for card in cards}) == 1
    assert sum(checkpoint_path(name).stat().st_size for name in CHECKPOINTS) < 2e6


def test_what_it_cannot_run_is_refused(robot, tmp_path):
    with pytest.raises(InputError, match="neither a file nor a bundled one \\(early, middle, late\\)"):
        load_policy("latest", robot, "place")
    with pytest.raises(InputError, match="not taught task 'wipe'"):
        load_policy("late", robot, replace(read_task("place"), name="wipe"))

    (tmp_path / "cut").write_bytes(checkpoint_path("late").read_bytes()[:5000])
    weights, card = read_tensors(checkpoint_path("late"))[0], read_checkpoint("late").card
    write_tensors(tmp_path / "other", {"weight": torch.zeros(1)}, card)
    write_tensors(tmp_path / "diverged", {**weights, "means": weights["means"] * np.nan}, card)
    for name, cause in ("cut", "not a whole checkpoint"), ("other", "not a policy"), ("diverged", "not finite"):
        with pytest.raises(InputError, match=cause):
            load_policy(tmp_path / name, robot, "place")
