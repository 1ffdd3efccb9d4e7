"""The loop that makes a world pass for a robot: take targets, step, publish; and reset when asked."""

import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_model.imagination.scheduler import Scheduler
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.world import Start, World
from physeval_msgs.srv import Reset
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.frames import FramePublisher
from physeval_ros.listener import CommandListener
from physeval_ros.options import Options
from physeval_ros.pace import Pace
from physeval_ros.topics import LATCHED_QOS, RESET, ROBOT_DESCRIPTION

POLL_S = 0.1


class VirtualRobot:
    """Only the thread that made the world, and calls `run`, touches it: a GL context belongs to one thread."""

    def __init__(self, node: Node, robot: Robot, world: World, start: Start, options: Options) -> None:
        self._node, self._robot, self._world, self._options = node, robot, world, options
        self._log = node.get_logger()
        self._start, self._seed = start, options.seed
        (self._observation,) = world.reset([start], [options.seed])
        self._frames = FramePublisher(node, robot)
        self._commands = CommandListener(node, Scheduler(robot, world.stride, self._observation.joints))
        self._resets: SimpleQueue[tuple[Reset.Request, Future[Reset.Response]]] = SimpleQueue()
        node.create_service(Reset, RESET, self._on_reset)
        self._bag: Bag | None = None
        self._stopping = False

    def publish_description(self) -> None:
        self._node.create_publisher(String, ROBOT_DESCRIPTION, LATCHED_QOS).publish(
            String(data=self._robot.description)
        )

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopping = True

    def run(self, greeting: str) -> None:
        """Until `stop`. The greeting is logged once nothing can refuse the start any more."""
        listening = threading.Thread(target=self._listen, name="executor")
        try:
            self._open_bag()
            self._log.info(greeting)
            self._show_start()
            listening.start()
            pace = Pace(self._robot.period_s, self._world.stride, self._log.warning)
            while not self._stopping:
                if not listening.is_alive():
                    raise RuntimeError("The thread that listens for commands has failed.")
                self._step(pace.wait(lagging=self._commands.scheduler.lag_s > self._robot.period_s))
                with suppress(Empty):
                    request, response = self._resets.get_nowait()
                    response.set_result(self._reset(request))
        finally:
            self.stop()
            if listening.is_alive():
                listening.join()
            self._frames.close()
            self._close_bag()

    def _step(self, gap_s: float) -> None:
        (observations,) = self._world.step([targets := self._commands.take()])
        for index, observation in enumerate(observations):
            self._frames.publish(observation, self._observation, targets[index], self._bag, gap_s if index else 0)
            self._observation = observation

    def _listen(self) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        while not self._stopping:
            executor.spin_once(POLL_S)
        executor.shutdown()

    def _on_reset(self, request: Reset.Request, _: Reset.Response) -> Reset.Response:
        """Blocks the executor on purpose: no command is read until it is known which episode it belongs to."""
        response: Future[Reset.Response] = Future()
        self._resets.put((request, response))
        while not wait([response], POLL_S).done:
            if self._stopping:
                return Reset.Response(success=False, message="The node is stopping.")
        if response.result().success:
            self._commands.discard_unread()
        return response.result()

    def _reset(self, request: Reset.Request) -> Reset.Response:
        try:
            start = read_start(request.start) if request.start else self._start
            (self._observation,) = self._world.reset([start], [request.seed])
        except Exception as error:  # whatever a client names, the running episode goes on
            self._log.warning(f"Refused a reset. {error}")
            return Reset.Response(success=False, message=str(error))
        self._start, self._seed = start, request.seed
        self._commands.scheduler = Scheduler(self._robot, self._world.stride, self._observation.joints)
        self._frames.flush()
        self._close_bag()
        problem = ""
        try:
            self._open_bag()
        except InputError as error:
            self._log.error(problem := str(error))
        self._show_start()
        return Reset.Response(
            success=True,
            message=problem,
            stamp=messages.stamp(self._frames.stamp_ns),
            bag=str(self._bag.path) if self._bag else "",
        )

    def _show_start(self) -> None:
        self._frames.publish(self._observation, self._observation, self._observation.joints, self._bag)
        self._frames.flush()

    def _open_bag(self) -> None:
        if not (options := self._options).record:
            return
        notes = {"start": self._start.name, "seed": str(self._seed), "profile": options.profile, "world": options.world}
        if options.world == "imagined":
            notes["model"] = options.model
        self._bag = self._commands.bag = Bag(Path(options.record).expanduser(), notes, self._log.error)
        topic, now_ns = self._node.resolve_topic_name(ROBOT_DESCRIPTION), self._node.get_clock().now().nanoseconds
        self._bag.write(topic, String(data=self._robot.description), now_ns, latched=True)
        self._log.info(f"Recording {self._bag.path}")

    def _close_bag(self) -> None:
        if self._bag:
            self._bag.close()
        self._bag = self._commands.bag = None
