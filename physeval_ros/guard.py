"""The guard against live drivers: a policy that is fed imagined images must never move a real arm."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from rclpy.node import Node
from rclpy.topic_endpoint_info import TopicEndpointInfo

from physeval_model.errors import InputError
from physeval_ros.discovery import UNNAMED, addresses, discovery_range, node_name, stays_on_this_machine

if TYPE_CHECKING:
    from physeval_ros.wire import Wire

DISCOVERY_S = 2.0
"""How long a driver that is already running may take to be seen."""
NAMING_S = 5.0
"""How long a node's name may take to follow its topics. No frame goes out meanwhile."""
SURVEY_S = 0.5
"""Between surveys, the graph is read in full only when a count of publishers or subscribers changes."""
TOOLS = ("_ros2cli_*", "rosbag2_recorder*", "rviz*", "rqt_gui_*", "foxglove_bridge", "plotjuggler*")
"""These subscribe to whatever a user wants to look at, and drive nothing."""
PUBLISHES, LISTENS, SERVES = "publishes", "listens to", "serves"
MAX_LISTED = 3


class LiveDriver(InputError):
    """Some other node does a driver's work on the robot's topics, or could do it unseen."""


class _Post(NamedTuple):
    """A topic, and the side of it that belongs to the drivers."""

    role: str
    given: str
    resolved: str


class Guard:
    """Make it early: discovery then goes on while the heavy libraries load. Any thread may call `check`."""

    def __init__(self, node: Node, observers: str = "") -> None:
        """`observers` names the nodes that may listen to commands: names or patterns, with commas between."""
        self._node, self._since_s = node, time.monotonic()
        self._observers = (*TOOLS, *filter(None, map(str.strip, observers.split(","))))
        self._lock = threading.Lock()
        self._addresses = addresses()
        self._posts: dict[Wire, list[_Post]] = {}
        self._harmless: set[bytes] = set()
        self._counts: list[int] = []
        self._surveyed_s = self._since_s
        self._alarm = ""

    @property
    def scope(self) -> str:
        """Where it looks, for the user to compare with the policy's settings."""
        return f"ROS domain {self._node.context.get_domain_id()}, discovery range {discovery_range()}"

    def refuse(self, wire: "Wire") -> None:
        """Call it before the node has any of the wire's topics: a second robot then leaves the first one running."""
        time.sleep(max(self._since_s + DISCOVERY_S - time.monotonic(), 0))
        self._watch(wire, started=False)

    def check(self, wire: "Wire") -> None:
        """Call it before each frame. Once it has raised, it always does."""
        self._watch(wire, started=True)

    def _watch(self, wire: "Wire", started: bool) -> None:
        with self._lock:
            if wire not in self._posts:
                self._posts = {wire: list(self._find_posts(wire))}
            posts = self._posts[wire]
            counts = [self._count(post) for post in posts]
            if not self._alarm and (counts != self._counts or time.monotonic() > self._surveyed_s + SURVEY_S):
                drivers = self._named_drivers(posts, started)
                self._alarm = _alarm(drivers, started) if drivers else self._blind_spot()
                self._counts, self._surveyed_s = counts, time.monotonic()
            if self._alarm:
                raise LiveDriver(self._alarm)

    def _find_posts(self, wire: "Wire") -> Iterator[_Post]:
        statuses = [f"{action}/_action/status" for action in wire.actions]
        for role, topics in ((LISTENS, wire.command_topics), (SERVES, statuses), (PUBLISHES, wire.driver_topics)):
            yield from (_Post(role, topic, self._node.resolve_topic_name(topic)) for topic in topics)

    def _named_drivers(self, posts: Sequence[_Post], started: bool) -> dict[str, list[_Post]]:
        deadline_s = time.monotonic() + NAMING_S
        while UNNAMED in (drivers := self._drivers(posts, started)) and time.monotonic() < deadline_s:
            if len(drivers) > 1:
                del drivers[UNNAMED]
                break
            time.sleep(0.01)
        return drivers

    def _drivers(self, posts: Sequence[_Post], started: bool) -> dict[str, list[_Post]]:
        drivers: dict[str, list[_Post]] = defaultdict(list)
        harmless = set()
        own_name = self._node.get_fully_qualified_name()
        for post in posts:
            endpoints = self._endpoints(post)
            namesakes = [gid for gid, endpoint in endpoints.items() if node_name(endpoint) == own_name]
            # rclpy does not tell which endpoint is ours. A second publisher of our name is another robot's.
            own = namesakes if started and (post.role == LISTENS or len(namesakes) == 1) else []
            for gid, endpoint in endpoints.items():
                # A node that is leaving loses its name before its topics.
                known = gid in self._harmless and endpoint.node_name == UNNAMED
                if known or gid in own or (post.role == LISTENS and self._observes(endpoint)):
                    harmless.add(gid)
                elif post not in drivers[node_name(endpoint)]:
                    drivers[node_name(endpoint)].append(post)
        self._harmless = harmless
        return drivers

    def _count(self, post: _Post) -> int:
        return (self._node.count_subscribers if post.role == LISTENS else self._node.count_publishers)(post.resolved)

    def _endpoints(self, post: _Post) -> dict[bytes, TopicEndpointInfo]:
        node = self._node
        ask = node.get_subscriptions_info_by_topic if post.role == LISTENS else node.get_publishers_info_by_topic
        # These queries apply the node's remappings, which counting does not.
        return {bytes(endpoint.endpoint_gid): endpoint for endpoint in ask(post.given)}

    def _observes(self, endpoint: TopicEndpointInfo) -> bool:
        names = () if endpoint.node_name == UNNAMED else (endpoint.node_name, node_name(endpoint))
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._observers)

    def _blind_spot(self) -> str:
        """DDS keeps to the interfaces that its process found at first. A policy that starts later has more."""
        if stays_on_this_machine() or not (new := addresses() - self._addresses):
            return ""
        return (
            f"Stopped: this machine has joined a network ({', '.join(sorted(new))}) since the node began. "
            "The guard cannot see a live driver there, but a policy could. Start the node again, "
            "or set ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST for both it and the policy."
        )


def _alarm(drivers: dict[str, list[_Post]], started: bool) -> str:
    deeds = []
    for name, posts in sorted(drivers.items()):
        listed = [f"{post.role} {post.resolved.removesuffix('/_action/status')}" for post in posts[:MAX_LISTED]]
        more = f", and has {len(posts) - MAX_LISTED} more of the robot's topics" if len(posts) > MAX_LISTED else ""
        deeds.append(
            f"{'A program with no node name' if name == UNNAMED else f'Node {name}'} {', '.join(listed)}{more}."
        )
    listeners = all(name != UNNAMED and post.role == LISTENS for name, posts in drivers.items() for post in posts)
    return (
        f"{'Stopped' if started else 'Refusing to start'}: a live driver is on the robot's topics. {' '.join(deeds)} "
        "A policy fed imagined images must not move a real arm. "
        "Stop the driver, or give PhysEval and the policy a ROS_DOMAIN_ID of their own."
        + (f" If it only watches, set `observers` to {','.join(sorted(drivers))}." if listeners else "")
    )
