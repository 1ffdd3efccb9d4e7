"""One episode's physics: a compliant robot that follows the servo's path."""

from collections import deque
from typing import NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import difference, pose
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import Delay, follow
from physeval_model.twin.layout import Layout
from physeval_model.twin.model import GRIP_FORCE_N, SLIDE_STIFFNESS, build_model, substeps
from physeval_model.world import Chunk

BLOCKED_M = 0.001
SETTLE_S = 0.6
STILL_M_S, STILL_RAD_S = 0.01, 0.3
STILL_WINDOW_S = 0.1
"""Speed is averaged over this long, because a block on the edge of another can rattle by 0.1 mm."""


class Moments(NamedTuple):
    joints: Float[np.ndarray, "*moment joint"]
    Ts_world_link: Float[np.ndarray, "*moment link 4 4"]
    Ts_world_body: Float[np.ndarray, "*moment body 4 4"]


class Simulation:
    def __init__(self, robot: Robot, layout: Layout, joints: Float[np.ndarray, " joint"]) -> None:
        self.robot, self.layout = robot, layout
        self.model = model = build_model(robot, layout)
        self.data = mujoco.MjData(model)
        kinematics = robot.kinematics
        self._slots = np.array([model.joint(joint.name).id for joint in kinematics.urdf_joints])
        # Joint arrays map straight to MuJoCo's, in which the robot comes before the free bodies.
        self._coupling = kinematics.coupling[np.argsort(self._slots)]
        self._offsets = kinematics.offsets[np.argsort(self._slots)]
        self._uncoupling = np.linalg.pinv(self._coupling)
        self._links = [model.body(f"link/{name}").id for name in robot.link_names]
        self._bodies = [model.body(f"thing/{thing.name}").id for thing in layout.bodies]
        self._lead_s = model.actuator_biasprm[:, 2] / model.actuator_biasprm[:, 1]
        # Fingers chase a nearby set-point, so that they do not snap shut when a thing slips out.
        self._is_gripper = np.isin(robot.joint_names, list(robot.profile.grippers))
        slack_m = GRIP_FORCE_N / SLIDE_STIFFNESS + robot.max_speed * robot.period_s
        self._slack = np.where(self._is_gripper, slack_m, np.inf)
        self._start = np.clip(joints, robot.lower, robot.upper)
        self.restart()

    def restart(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self._servo, self._velocity = self._start, np.zeros_like(self._start)
        self._delay = Delay(self.robot, self._start)
        self.data.qpos[: len(self._slots)] = self._coupling @ self._start + self._offsets
        self.data.act[:] = self._start
        # Things sink into their cushions before the episode begins. The robot is then put back exactly.
        robot_qpos = self.data.qpos[: len(self._slots)].copy()
        mujoco.mj_step(self.model, self.data, round(SETTLE_S / self.model.opt.timestep))
        self.data.qpos[: len(self._slots)], self.data.qvel[: len(self._slots)] = robot_qpos, 0
        mujoco.mj_forward(self.model, self.data)
        window = max(1, round(STILL_WINDOW_S / self.robot.period_s))
        self._recent = deque([self.now().Ts_world_body] * (window + 1), window + 1)

    def now(self) -> Moments:
        Ts = pose(self.data.xmat.reshape(-1, 3, 3), self.data.xpos)
        return Moments(self._joints(), Ts[self._links], Ts[self._bodies])

    def run(self, targets: Chunk) -> Moments:
        """Take one step per row of targets, and return the moment after each."""
        model, data, count = self.model, self.data, substeps(self.robot)
        joints = np.empty(targets.shape)
        positions, rotations = np.empty((len(targets), model.nbody, 3)), np.empty((len(targets), model.nbody, 9))
        reached = self._joints()
        for step, servo in enumerate(follow(self.robot, self._servo, self._delay(targets))):
            self._drive(reached, servo)
            mujoco.mj_step(model, data, count)
            mujoco.mj_kinematics(model, data)
            joints[step] = reached = self._joints()
            positions[step], rotations[step] = data.xpos, data.xmat
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise RuntimeError(f"MuJoCo's physics diverged in a scene of task '{self.layout.task}'.")
        Ts = pose(rotations.reshape(len(targets), model.nbody, 3, 3), positions)
        self._recent.extend(Ts[:, self._bodies])
        return Moments(joints, Ts[:, self._links], Ts[:, self._bodies])

    def touching(self, name: str) -> set[int]:
        """The robot's links that touch this thing."""
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        own = (pairs == self.model.body(f"thing/{name}").id).any(axis=1)
        return set(np.flatnonzero(np.isin(self._links, pairs[own])).tolist())

    def is_still(self, name: str) -> bool:
        index = self._bodies.index(self.model.body(f"thing/{name}").id)
        moved = difference(self._recent[-1][index], self._recent[0][index])
        linear, angular = np.linalg.norm(moved.reshape(2, 3), axis=1) / (len(self._recent) - 1) / self.robot.period_s
        return bool(linear < STILL_M_S and angular < STILL_RAD_S)

    def _joints(self) -> np.ndarray:
        return self._uncoupling @ (self.data.qpos[: len(self._slots)] - self._offsets)

    def _drive(self, reached: np.ndarray, servo: np.ndarray) -> None:
        """Set the actuators to glide from the servo's last position to this one."""
        low, high = reached - self._slack, reached + self._slack
        begin, end = np.minimum(np.maximum((self._servo, servo), low), high)
        velocity = (end - begin) / self.robot.period_s
        # The servo's velocity jumps between periods, so its feed-forward is an impulse. On a finger that is
        # holding something, that would loosen the grasp.
        blocked = self._is_gripper & (np.abs(reached - self._servo) > BLOCKED_M)
        self.data.qvel[: len(self._slots)] += self._coupling @ np.where(blocked, 0, velocity - self._velocity)
        # Leading the set-point cancels the damper's drag.
        self.data.act[:], self.data.ctrl[:] = begin + self._lead_s * velocity, velocity
        self._servo, self._velocity = servo, velocity
