"""The action servers. A goal is one more command on the listener's path, which is then followed to its end."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.robot.scheduler import Span
from physeval_ros.action_messages import GripperRequest, TrajectoryRequest
from physeval_ros.goals import End, Goal
from physeval_ros.listener import CommandListener
from physeval_ros.moment import Moment
from physeval_ros.ros_node import Spinner
from physeval_ros.wire import CommandPort, Wire

KEPT_RESULT_S = 60


@dataclass(eq=False)
class _Running:
    port: CommandPort
    request: TrajectoryRequest | GripperRequest
    goal: Goal
    end: Future
    handle: ServerGoalHandle | None = None


class Actions:
    """`follow` runs on the world's thread, and the rest on the executor's."""

    def __init__(self, node: Node, robot: Robot, wire: Wire, listener: CommandListener, spinner: Spinner) -> None:
        self._robot, self._listener, self._spinner = robot, listener, spinner
        self._running: list[_Running] = []
        self._to_execute: dict[int, _Running] = {}
        self._servers: list[ActionServer] = []
        self._lock = threading.Lock()
        self._moment: Moment
        listener.on_queued = self._replace
        if not wire.actions:
            return
        try:
            from control_msgs import action
        except ImportError:
            node.get_logger().warning(f"control_msgs is missing, so these actions are off: {', '.join(wire.actions)}.")
            return
        for name, port in wire.action_ports.items():
            kind, topic = getattr(action, port.type), f"{node.resolve_topic_name(name)}/goal"
            server = ActionServer(
                node,
                kind,
                name,
                self._execute,
                callback_group=ReentrantCallbackGroup(),
                goal_callback=partial(self._on_goal, kind, topic, port),
                handle_accepted_callback=self._on_accepted,
                cancel_callback=self._on_cancel,
                result_timeout=KEPT_RESULT_S,
            )
            self._servers.append(server)

    def follow(self, moment: Moment, stamp_ns: int) -> None:
        with self._lock:
            self._moment = moment
            for running in list(self._running):
                if running.handle:
                    running.handle.publish_feedback(running.request.feedback(running.goal, moment, stamp_ns))
                if end := running.goal.follow(moment):
                    # A stalled gripper keeps its target, which is what holds the thing.
                    self._end(running, end, hold=end in (End.OFF_PATH, End.OFF_GOAL))

    def end_episode(self) -> None:
        with self._lock:
            for running in list(self._running):
                self._end(running, End.RESET, hold=False)

    def close(self) -> None:
        for server in self._servers:
            server.destroy()

    def _on_goal(self, kind: Any, topic: str, port: CommandPort, message: Any) -> GoalResponse:
        reader = GripperRequest if port.type == "GripperCommand" else TrajectoryRequest
        try:
            self._listener.admit(topic)
            request = reader(kind, self._robot, port, message)
        except InputError as error:
            self._listener.refuse(topic, error)
            return GoalResponse.REJECT
        if (span := self._listener.submit(topic, port, request.command)) is None:
            return GoalResponse.REJECT
        self._accepted = _Running(port, request, request.goal(span), self._spinner.promise())
        with self._lock:
            self._running.append(self._accepted)
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        """rclpy calls it straight after `_on_goal`."""
        self._accepted.handle = handle
        self._to_execute[id(handle)] = self._accepted
        handle.execute()

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        running = self._to_execute.pop(id(handle))
        end, moment = await running.end
        if end is End.CANCELED:
            handle.canceled()
        elif end is End.REACHED or (end is End.STALLED and running.port.allow_stalling):
            handle.succeed()
        else:
            handle.abort()
        return running.request.result(running.goal, end, moment)

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        with self._lock:
            for running in self._running:
                if running.handle is handle:
                    self._end(running, End.CANCELED, hold=True)
                    return CancelResponse.ACCEPT
        return CancelResponse.REJECT

    def _replace(self, span: Span) -> None:
        with self._lock:
            for running in list(self._running):
                if shared := set(span.joints).intersection(running.goal.span.joints):
                    self._end(running, End.REPLACED, hold=True, spared=frozenset(shared))

    def _end(self, running: _Running, end: End, hold: bool, spared: frozenset[int] = frozenset()) -> None:
        self._running.remove(running)
        if hold:
            self._listener.hold([j for j in running.goal.span.joints if j not in spared], self._moment.joints)
        self._spinner.fulfil(running.end, (end, self._moment))
