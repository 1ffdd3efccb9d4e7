"""The node's episodes: how each begins, its bag, and the event with which it ends."""

import gc
from dataclasses import dataclass, replace
from pathlib import Path

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header, String

from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.recordings.start import STARTS, read_start
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.user_folder import expanded
from physeval_model.world import Observation, Start, World
from physeval_msgs.msg import EpisodeEvent
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.bag_notes import episode_notes
from physeval_ros.options import Options
from physeval_ros.topics import EPISODE_EVENTS, EVENTS_QOS, ROBOT_DESCRIPTION
from physeval_ros.virtual_robot import VirtualRobot

LAST_EVENT_S = 1


@dataclass(frozen=True)
class Setup:
    start: Start
    task: Task | None
    seed: int


def read_setup(start_name: str, task_name: str, seed: int, running: Setup | None = None) -> Setup:
    """With no start named, that of the running episode."""
    if running and not start_name:
        start, task = running.start, running.task
    else:
        start = read_start(start_name)
        folder = Path(start.name).resolve()
        # The name of a user's folder says nothing sure of its task.
        task = read_task(folder.name.partition("_")[0]) if folder.parent == STARTS.resolve() else None
    task = read_task(task_name) if task_name else task
    return Setup(replace(start, instruction=task.instruction) if task else start, task, seed)


class Episodes:
    def __init__(self, node: Node, robot: Robot, world: World, virtual: VirtualRobot, options: Options) -> None:
        self._node, self._robot, self._world, self._virtual, self._options = node, robot, world, virtual, options
        self._events = node.create_publisher(EpisodeEvent, EPISODE_EVENTS, EVENTS_QOS)
        self._notes = {"profile": options.profile, "world": options.world, "clock": options.clock}
        self._notes |= {"model": options.model} if options.world == "imagined" else {}
        self._notes |= episode_notes(robot, options) if options.record else {}
        self._number = -1
        self.bag: Bag | None = None

    @property
    def bag_path(self) -> str:
        return str(self.bag.path) if self.bag else ""

    def prepare(self, setup: Setup) -> Observation:
        """If the world refuses the start, the running episode can go on."""
        return self._world.reset([setup.start], [setup.seed])[0]

    def open_bag(self, setup: Setup) -> None:
        if not self._options.record:
            return
        task = {"task": setup.task.name if setup.task else "", "instruction": setup.start.instruction}
        notes = self._notes | task | {"start": setup.start.name, "seed": str(setup.seed)}
        self.bag = Bag(expanded(self._options.record), notes, self._node.get_logger().error)
        topic, description = self._node.resolve_topic_name(ROBOT_DESCRIPTION), String(data=self._robot.description)
        self.bag.write(topic, description, self._virtual.clock.now_ns(), latched=True)
        self._node.get_logger().info(f"Recording {self.bag.path}")

    def begin(self, setup: Setup, first: Observation) -> None:
        self.setup, self._number = setup, self._number + 1
        # A scene's painter is in a reference cycle, and is too few objects for the collector to come by itself.
        gc.collect()
        self._virtual.begin_at(self._world, first, self.bag)

    def review(self) -> EpisodeEvent:
        """The running episode, if it ended now."""
        event, moment = self._unjudged(), self._virtual.moment
        if task := self.setup.task:
            try:
                verdict = judge(self._robot, task, moment.observation.views(), moment.joints)
            except InputError as error:
                event.reason = f"Not judged: {error}"
            else:
                event.judged, event.success = True, bool(verdict.success)
                event.score, event.reason = float(verdict.score), verdict.reason
        return event

    def broken_off(self, cause: str) -> EpisodeEvent:
        event = self._unjudged()
        event.reason, event.valid, event.invalid_reason = "Not judged: the node stopped.", False, cause
        return event

    def _unjudged(self) -> EpisodeEvent:
        virtual, setup, timing = self._virtual, self.setup, self._virtual.final_timing(by_client=True)
        return EpisodeEvent(
            header=Header(stamp=messages.stamp(virtual.clock.frame_ns)),
            episode=self._number,
            start=setup.start.name,
            seed=setup.seed,
            task=setup.task.name if setup.task else "",
            instruction=setup.start.instruction,
            steps=virtual.steps,
            reason="Not judged: the episode has no task.",
            valid=timing.valid,
            invalid_reason=timing.reason,
            compressed_s=float(timing.compressed_s),
            stale_share=float(timing.stale_share),
            bag=self.bag_path,
        )

    def end(self, event: EpisodeEvent) -> None:
        """The bag is whole by the time the event names it."""
        verdict = "not judged" if not event.judged else "success" if event.success else "failure"
        if bag := self.bag:
            bag.write(self._events.topic_name, event, self._virtual.clock.now_ns(), latched=True)
            notes = {"verdict": verdict, "reason": event.reason, "valid": str(event.valid).lower()}
            notes |= {"score": f"{event.score:g}"} if event.judged else {}
            self.close_bag(notes | ({} if event.valid else {"invalid_reason": event.invalid_reason}))
            event.bag_problem = bag.problem
        self._events.publish(event)
        text = f"{verdict}. {event.reason}" if event.valid else f"invalid. {event.invalid_reason}"
        self._node.get_logger().info(f"Episode {event.episode} ended: {text}")

    def close_bag(self, notes: dict[str, str]) -> None:
        bag, self.bag = self.bag, None
        if bag:
            bag.close(notes)

    def deliver(self) -> None:
        """Give subscribers time to get the last event before the node is gone."""
        self._events.wait_for_all_acked(Duration(seconds=LAST_EVENT_S))
