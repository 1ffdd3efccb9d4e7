"""What the two actions' messages mean. Their types come from control_msgs, and are handed in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.robot.scheduler import Span
from physeval_model.robot.wire_topics import nanoseconds
from physeval_ros.goals import End, Goal, GripperGoal, TrajectoryGoal
from physeval_ros.messages import stamp
from physeval_ros.moment import Moment
from physeval_ros.wire import CommandPort


class TrajectoryRequest:
    def __init__(self, kind: Any, robot: Robot, port: CommandPort, request: Any) -> None:
        self._kind, self._robot, self._port = kind, robot, port
        if request.multi_dof_trajectory.points:
            raise InputError("It has a multi_dof_trajectory, and the robot has no such joint.")
        self.command: JointTrajectory = request.trajectory
        self._joints = port.joints.select(self.command.joint_names)
        self._tolerances = self._read(request.path_tolerance), self._read(request.goal_tolerance)
        self._late_s = max(nanoseconds(request.goal_time_tolerance) / 1e9, 0)

    def goal(self, span: Span) -> Goal:
        robot = self._robot
        return TrajectoryGoal(span, robot.period_s, robot.joint_names, *self._tolerances, self._late_s)

    def feedback(self, goal: Goal, moment: Moment, stamp_ns: int) -> Any:
        desired, actual = self._joints.positions(moment.targets), self._joints.positions(moment.joints)
        elapsed = stamp(round(max(moment.step - goal.span.begin, 0) * self._robot.period_s * 1e9))
        when = Duration(sec=elapsed.sec, nanosec=elapsed.nanosec)
        velocities = self._joints.velocities(moment.velocities).tolist()
        return self._kind.Feedback(
            header=Header(stamp=stamp(stamp_ns)),
            joint_names=self._joints.names,
            desired=JointTrajectoryPoint(positions=desired.tolist(), time_from_start=when),
            actual=JointTrajectoryPoint(positions=actual.tolist(), velocities=velocities, time_from_start=when),
            error=JointTrajectoryPoint(positions=(desired - actual).tolist(), time_from_start=when),
        )

    def result(self, goal: Goal, end: End, moment: Moment) -> Any:
        result = self._kind.Result
        codes = {End.OFF_PATH: result.PATH_TOLERANCE_VIOLATED, End.OFF_GOAL: result.GOAL_TOLERANCE_VIOLATED}
        if end in codes:
            return result(error_code=codes[end], error_string=f"{end.value} {goal.detail}")
        code = result.SUCCESSFUL if end in (End.REACHED, End.CANCELED) else result.INVALID_GOAL
        return result(error_code=code, error_string=end.value)

    def _read(self, entries: Sequence[Any]) -> np.ndarray:
        tolerances = np.full(len(self._robot.joint_names), np.inf)
        named = self._port.joints.select([entry.name for entry in entries])
        for entry, joint, scale in zip(entries, named.joints, named.scale, strict=True):
            if entry.position > 0:
                tolerances[joint] = entry.position / abs(scale)
        return tolerances


class GripperRequest:
    """No world models a limit of force, so `max_effort` is not read."""

    def __init__(self, kind: Any, robot: Robot, port: CommandPort, request: Any) -> None:
        self._kind, self._period_s, self._joints = kind, robot.period_s, port.joints
        point = JointTrajectoryPoint(positions=[request.command.position])
        self.command = JointTrajectory(joint_names=port.joints.names, points=[point])

    def goal(self, span: Span) -> Goal:
        return GripperGoal(span, self._period_s)

    def feedback(self, goal: Goal, moment: Moment, stamp_ns: int) -> Any:
        return self._kind.Feedback(position=self._position(moment))

    def result(self, goal: Goal, end: End, moment: Moment) -> Any:
        position = self._position(moment)
        return self._kind.Result(position=position, stalled=end is End.STALLED, reached_goal=end is End.REACHED)

    def _position(self, moment: Moment) -> float:
        return self._joints.positions(moment.joints).item()
