"""The node's loop: frames, and between them the requests that reset, pause and step it."""

from collections import deque
from contextlib import suppress

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_srvs.srv import SetBool

from physeval_model.errors import InputError
from physeval_model.world import Observation
from physeval_msgs.srv import Reset, Step
from physeval_ros import messages
from physeval_ros.episodes import Episodes, Setup, read_setup
from physeval_ros.limits import brief
from physeval_ros.services import Call, Services
from physeval_ros.topics import PAUSE, RESET, STEP
from physeval_ros.virtual_robot import VirtualRobot

POLL_S = 0.05


class Loop:
    def __init__(self, node: Node, virtual: VirtualRobot, episodes: Episodes) -> None:
        self._log, self._virtual, self._episodes = node.get_logger(), virtual, episodes
        self._stepping: deque[tuple[int, Call]] = deque()
        self._paused = self._stopping = False
        self._services = Services(node, virtual.spinner)
        self._services.offer(Reset, RESET, self._reset)
        self._services.offer(SetBool, PAUSE, self._pause)
        self._services.offer(Step, STEP, self._step)

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopping = True

    def run(self, setup: Setup, first: Observation) -> None:
        """Until `stop`, from an episode that has been prepared."""
        virtual, episodes = self._virtual, self._episodes
        try:
            episodes.begin(setup, first)
            while not self._stopping:
                self._turn()
            virtual.flush()
            episodes.end(episodes.review())
            episodes.deliver()
        except BaseException as error:
            with suppress(Exception):
                virtual.flush()
            with suppress(Exception):
                episodes.end(episodes.broken_off(str(error)))
                episodes.deliver()
            episodes.close_bag({"verdict": "not judged", "valid": "false", "invalid_reason": str(error)})
            raise
        finally:
            self._stop_stepping(why := "The node is stopping.")
            self._services.close(why)

    def _turn(self) -> None:
        virtual = self._virtual
        if resting := self._paused and not self._stepping:
            virtual.rest()
        else:
            virtual.advance(lambda: self._stopping or self._services.has_waiting)
        if call := self._services.next(POLL_S if resting else 0):
            virtual.flush()
            call.handle(call)
        while self._stepping and self._stepping[0][0] <= virtual.steps:
            virtual.flush()
            self._stepping.popleft()[1].answer(True, stamp=self._stamp())

    def _reset(self, call: Call) -> None:
        episodes, request = self._episodes, call.request
        try:
            setup = read_setup(request.start, request.task, request.seed, episodes.setup)
            ended, first = episodes.review(), episodes.prepare(setup)
        except Exception as error:  # whatever a client names, the running episode goes on
            reason = brief(str(error))
            self._log.warning(f"Refused a reset. {reason}")
            call.answer(False, reason)
            return
        self._stop_stepping("The episode was reset.")
        episodes.end(ended)
        problem = ""
        try:
            episodes.open_bag(setup)
        except InputError as error:
            self._log.error(problem := str(error))
        episodes.begin(setup, first)
        call.answer(True, problem, stamp=self._stamp(), bag=episodes.bag_path, ended=ended)

    def _pause(self, call: Call) -> None:
        self._paused = call.request.data
        if self._paused:
            self._stop_stepping("The node was paused.")
        call.answer(True, "Paused." if self._paused else "Running.")

    def _step(self, call: Call) -> None:
        self._paused = True
        after = self._stepping[-1][0] if self._stepping else self._virtual.steps
        self._stepping.append((after + call.request.frames, call))

    def _stop_stepping(self, why: str) -> None:
        while self._stepping:
            self._stepping.popleft()[1].answer(False, why, stamp=self._stamp())

    def _stamp(self) -> Time:
        return messages.stamp(self._virtual.clock.frame_ns)
