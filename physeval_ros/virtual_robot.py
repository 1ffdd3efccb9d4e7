"""What makes a world pass for a robot: take targets, step, publish. Whoever owns the world runs the loop."""

import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from physeval_model.robot.robot import Robot
from physeval_model.robot.scheduler import Scheduler
from physeval_model.world import Observation, Start, World
from physeval_ros.actions import Actions
from physeval_ros.bag import Bag
from physeval_ros.diagnostics import Diagnostics
from physeval_ros.frames import FramePublisher
from physeval_ros.listener import CommandListener
from physeval_ros.moment import Moment
from physeval_ros.options import Options
from physeval_ros.ros_node import Spinner
from physeval_ros.timekeeper import Timekeeper
from physeval_ros.timing import Timing
from physeval_ros.wire import Wire


class VirtualRobot:
    """One to a node, in a `with` block. Only the caller's thread touches the world: a GL context belongs to one."""

    def __init__(
        self, node: Node, robot: Robot, wire: Wire, options: Options, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called before each frame goes out. What it raises stops the frame, and comes out of `advance`."""
        options.check()
        self._robot, self._check, self.wire = robot, check, wire
        every = math.lcm(*(camera.every for camera in wire.cameras.values()))
        self._keeper = Timekeeper(robot.period_s, every, options, node.get_logger().warning)
        self.clock, self.spinner = self._keeper.clock, Spinner(node)
        self._frames = FramePublisher(node, robot, wire, self._keeper, options.clock != "wall", check)
        self._listener = CommandListener(node, robot, wire, self._keeper)
        self._actions = Actions(node, robot, wire, self._listener, self.spinner)
        Diagnostics(node, robot, self._keeper, self._listener)
        self._ahead: deque[tuple[Observation, np.ndarray]] = deque()
        self._bag: Bag | None = None
        self._gap_s, self._work_s = robot.period_s, 0.0

    def __enter__(self) -> "VirtualRobot":
        return self

    def __exit__(self, *_: object) -> None:
        self._frames.close()
        self._actions.end_episode()
        self.spinner.stop()
        self._actions.close()

    def begin(self, world: World, start: Start, seed: int) -> Observation:
        (first,) = world.reset([start], [seed])
        self.begin_at(world, first)
        return first

    def begin_at(self, world: World, first: Observation, bag: Bag | None = None) -> None:
        """Publish the first frame of a world that has just been reset. No earlier episode's command is kept."""
        self.flush()
        self._world, self._bag, self.moment = world, bag, Moment.first(first)
        self._ahead.clear()
        self._keeper.choose_clock(new_episode=True)
        self._frames.publish(self.moment, bag, 0, self._robot.period_s)
        self.flush()
        if self.spinner.has_started:
            self.spinner.call(self._forget_commands)
        else:
            # What a prompt policy has sent since the topics appeared is meant for this episode.
            self._begin_commands()
            self.spinner.start()

    def advance(self, interrupted: Callable[[], bool] = lambda: False) -> tuple[Observation, np.ndarray]:
        """Publish one frame when its time has come, and return it with the targets that led to it.

        `interrupted` cuts short a wait for the policy.
        """

        def gives_up() -> bool:
            self.spinner.check()
            return interrupted()

        self.spinner.check()
        self._keeper.await_policy(self.flush, gives_up)
        first_of_stride = not self._ahead
        if first_of_stride:
            self._predict()
        began_s = time.monotonic()
        self.moment = self.moment.next(*self._ahead.popleft(), self._robot.period_s)
        after_s = 0 if first_of_stride and not self.clock.lockstep else self._gap_s / (1 + first_of_stride)
        self._frames.publish(self.moment, self._bag, after_s, self._gap_s)
        self._actions.follow(self.moment, self.clock.now_ns())
        self._work_s += time.monotonic() - began_s
        if not self._ahead:
            self._keeper.pace.note(self._world.stride, self._work_s)
        return self.moment.observation, self.moment.targets

    def flush(self) -> None:
        """Wait until the last frame is out."""
        self._frames.flush()

    def rest(self) -> None:
        """Call it often while not advancing."""
        self.spinner.check()
        self._check()
        self._keeper.rest()

    def forget_timing(self) -> None:
        """Measure the episode's validity from here."""
        self._keeper.restart()

    def final_timing(self, by_client: bool = False) -> Timing:
        """If the episode ended now. `by_client`: at a moment that another process chose, perhaps by the wall clock."""
        return self._keeper.timing(True, by_client)

    @property
    def steps(self) -> int:
        return self.moment.step

    @property
    def commands(self) -> int:
        """How many this episode has accepted."""
        return self._listener.accepted

    @property
    def refusal(self) -> str:
        """Why this episode's last refused command was refused."""
        return self._listener.refusal

    @property
    def queued_s(self) -> float:
        return max(self._listener.scheduler.last_step - self.steps, 0) * self._robot.period_s

    def _predict(self) -> None:
        self._keeper.choose_clock()
        lagging = not self.clock.lockstep and self._listener.scheduler.lag_s > self._robot.period_s
        self._gap_s = self._keeper.pace.wait(self._world.stride, lagging)
        began_s = time.monotonic()
        (observations,) = self._world.step([targets := self._listener.take()])
        self._ahead.extend(zip(observations, targets, strict=True))
        self._work_s = time.monotonic() - began_s

    def _forget_commands(self) -> None:
        self._actions.end_episode()
        self._listener.discard_unread()
        self._begin_commands()

    def _begin_commands(self) -> None:
        self._actions.follow(self.moment, self.clock.now_ns())
        self._listener.begin(Scheduler(self._robot, self._world.stride, self.moment.joints), self._bag)
        self._keeper.restart()
