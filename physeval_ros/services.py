"""The node's loop, and the services that reset, pause and step it."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import SetBool

from physeval_model.errors import InputError
from physeval_model.world import Observation
from physeval_msgs.srv import Reset, Step
from physeval_ros import messages
from physeval_ros.episodes import Episodes, Setup, read_setup
from physeval_ros.topics import PAUSE, RESET, STEP
from physeval_ros.virtual_robot import VirtualRobot

POLL_S = 0.05
Handler = Callable[[Any, Future], None]


class Loop:
    """Requests are heard on the executor's thread, and served between frames on the one that calls `run`."""

    def __init__(self, node: Node, virtual: VirtualRobot, episodes: Episodes) -> None:
        self._node, self._log, self._virtual, self._episodes = node, node.get_logger(), virtual, episodes
        self._requests: SimpleQueue[tuple[Handler, Any, Any, Future]] = SimpleQueue()
        self._stepping: deque[tuple[int, Future]] = deque()
        self._paused = self._stopping = False
        self._offer(Reset, RESET, self._reset)
        self._offer(SetBool, PAUSE, self._pause)
        self._offer(Step, STEP, self._step)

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
            self._refuse_the_rest()

    def _turn(self) -> None:
        virtual = self._virtual
        if resting := self._paused and not self._stepping:
            virtual.rest()
        else:
            virtual.advance(lambda: self._stopping or not self._requests.empty())
        with suppress(Empty):
            handle, request, _, future = self._requests.get(resting, POLL_S)
            virtual.flush()
            handle(request, future)
        while self._stepping and self._stepping[0][0] <= virtual.steps:
            virtual.flush()
            self._answer(self._stepping.popleft()[1], Step.Response(success=True, stamp=self._stamp()))

    def _offer(self, kind: Any, name: str, handle: Handler) -> None:
        async def on_request(request: Any, response: Any) -> Any:
            future = self._virtual.spinner.promise()
            self._requests.put((handle, request, response, future))
            return await future

        self._node.create_service(kind, name, on_request, callback_group=ReentrantCallbackGroup())

    def _reset(self, request: Reset.Request, future: Future) -> None:
        episodes = self._episodes
        try:
            setup = read_setup(request.start, request.task, request.seed, episodes.setup)
            ended, first = episodes.review(), episodes.prepare(setup)
        except Exception as error:  # whatever a client names, the running episode goes on
            self._log.warning(f"Refused a reset. {error}")
            self._answer(future, Reset.Response(success=False, message=str(error)))
            return
        self._stop_stepping("The episode was reset.")
        episodes.end(ended)
        problem = ""
        try:
            episodes.open_bag(setup)
        except InputError as error:
            self._log.error(problem := str(error))
        episodes.begin(setup, first)
        bag = str(episodes.bag.path) if episodes.bag else ""
        self._answer(future, Reset.Response(success=True, message=problem, stamp=self._stamp(), bag=bag, ended=ended))

    def _pause(self, request: SetBool.Request, future: Future) -> None:
        self._paused = request.data
        if self._paused:
            self._stop_stepping("The node was paused.")
        self._answer(future, SetBool.Response(success=True, message="Paused." if self._paused else "Running."))

    def _step(self, request: Step.Request, future: Future) -> None:
        self._paused = True
        after = self._stepping[-1][0] if self._stepping else self._virtual.steps
        self._stepping.append((after + request.frames, future))

    def _stop_stepping(self, why: str) -> None:
        while self._stepping:
            self._answer(self._stepping.popleft()[1], Step.Response(success=False, message=why, stamp=self._stamp()))

    def _refuse_the_rest(self) -> None:
        self._stop_stepping(why := "The node is stopping.")
        while not self._requests.empty():
            _, _, response, future = self._requests.get()
            response.message = why
            self._answer(future, response)

    def _answer(self, future: Future, response: Any) -> None:
        self._virtual.spinner.fulfil(future, response)

    def _stamp(self) -> Any:
        return messages.stamp(self._virtual.clock.frame_ns)
