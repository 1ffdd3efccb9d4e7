"""Once a second, on `/diagnostics`: how time stands, and what became of the commands."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from physeval_model.robot.robot import Robot
from physeval_ros import messages
from physeval_ros.listener import CommandListener
from physeval_ros.timekeeper import Timekeeper
from physeval_ros.topics import DIAGNOSTICS, FRAMES_QOS

PERIOD_S = 1.0


class Diagnostics:
    def __init__(self, node: Node, robot: Robot, keeper: Timekeeper, listener: CommandListener) -> None:
        self._node, self._robot, self._keeper, self._listener = node, robot, keeper, listener
        self._publisher = node.create_publisher(DiagnosticArray, DIAGNOSTICS, FRAMES_QOS)
        self._was_valid = True
        node.create_timer(PERIOD_S, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _publish(self) -> None:
        now_ns = self._keeper.clock.now_ns()
        message = DiagnosticArray(header=Header(stamp=messages.stamp(now_ns)), status=[self._time(), self._commands()])
        self._publisher.publish(message)
        if bag := self._listener.bag:
            bag.write(self._publisher.topic_name, message, now_ns)

    def _time(self) -> DiagnosticStatus:
        timing, pace = self._keeper.timing(), self._keeper.pace
        if self._was_valid and not timing.valid:
            self._node.get_logger().error(f"This episode is invalid. {timing.reason}")
        self._was_valid = timing.valid
        level, text = DiagnosticStatus.OK, "The world keeps up."
        if not timing.valid:
            level, text = DiagnosticStatus.ERROR, timing.reason
        elif pace.is_slow:
            level, text = DiagnosticStatus.WARN, "The world is slower than real time."
        return self._status(
            "time",
            level,
            text,
            clock="lockstep" if self._keeper.clock.lockstep else "wall",
            frame_work_s=f"{pace.frame_s:.4f}",
            policy_on_wall_clock=str(self._keeper.policy_on_wall_clock).lower(),
            compressed_s=f"{timing.compressed_s:.3f}",
            stale_share=f"{timing.stale_share:.3f}",
            frame_age_s=f"{timing.frame_age_s:.3f}",
            valid=str(timing.valid).lower(),
        )

    def _commands(self) -> DiagnosticStatus:
        listener = self._listener
        return self._status(
            "commands",
            DiagnosticStatus.WARN if listener.refused else DiagnosticStatus.OK,
            listener.refusal or "None was refused.",
            accepted=str(listener.accepted),
            refused=str(listener.refused),
            queued_s=f"{listener.scheduler.queued_s:.3f}",
        )

    def _status(self, name: str, level: bytes, text: str, **values: str) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {name}",
            level=level,
            message=text,
            hardware_id=self._robot.name,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
