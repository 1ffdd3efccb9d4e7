"""The ROS node, in a context of its own, and the thread that runs its callbacks."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_ros.discovery import see_whole_graph

NODE_NAME = "sim_robot"
POLL_S = 0.1
LAST_SPINS = 20
"""For the responses and results that are still owed when the node stops."""


@contextmanager
def ros_node(ros_args: Sequence[str] = (), name: str = NODE_NAME) -> Iterator[Node]:
    _make_room_for_images()
    see_whole_graph()
    context = rclpy.Context()
    try:
        # rclpy's own handlers would shut ROS down under the last frames, before the bag is closed.
        rclpy.init(args=[name, *ros_args], context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS did not start: {error}") from error
    node = Node(name, context=context)
    try:
        yield node
    finally:
        node.destroy_node()
        context.try_shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[Callable[[], None]]:
    """For a caller that runs the node's callbacks itself. Each call of what it gives runs one, or waits a moment."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        yield lambda: executor.spin_once(POLL_S / 2)
    finally:
        executor.remove_node(node)
        executor.shutdown()


def _make_room_for_images() -> None:
    """Use the bundled Fast DDS settings, unless the user has their own."""
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    if not any(map(os.environ.get, names)) and not any(Path.cwd().glob("DEFAULT_FAST*_PROFILES.xml")):
        os.environ[names[0]] = str(SHARE / "config" / "fastdds.xml")


class Spinner:
    """No callback may block it. One that needs the world is a coroutine, and awaits a future that `fulfil` ends."""

    def __init__(self, node: Node) -> None:
        self._executor, self._node = SingleThreadedExecutor(context=node.context), node
        self._thread, self._stopping = threading.Thread(target=self._spin, name="executor"), False
        self._executor.add_node(node)

    @property
    def has_started(self) -> bool:
        return self._thread.ident is not None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._executor.wake()
        if self.has_started:
            self._thread.join()
        self._executor.remove_node(self._node)
        self._executor.shutdown()

    def check(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("The thread that listens for commands has failed.")

    def call(self, function: Callable[[], None]) -> None:
        """Run it between two callbacks, and wait for that."""
        done = threading.Event()

        def run() -> None:
            function()
            done.set()

        self._executor.create_task(run)
        while not done.wait(POLL_S):
            self.check()

    def promise(self) -> Future:
        return Future(executor=self._executor)

    def fulfil(self, future: Future, result: Any) -> None:
        future.set_result(result)
        self._executor.wake()

    def _spin(self) -> None:
        while not self._stopping:
            self._executor.spin_once(POLL_S)
        for _ in range(LAST_SPINS):
            self._executor.spin_once(0)
