"""How far ROS's discovery reaches from this process, and what it tells of the other nodes."""

import os
import socket
from collections.abc import Sequence

import psutil
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo

PEERS = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"
"""These reach other machines whatever the range."""
UNNAMED = "_NODE_NAME_UNKNOWN_"


def see_whole_graph() -> None:
    """Call it before ROS starts. A discovery server hides a topic's other publishers from a plain publisher."""
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"


def discovery_range() -> str:
    """Humble knows no ranges, and the releases after Jazzy know nothing else."""
    distro = os.environ.get("ROS_DISTRO", "jazzy")
    if os.environ.get("ROS_LOCALHOST_ONLY") == "1" and distro in ("humble", "iron", "jazzy"):
        return "LOCALHOST"
    return (distro != "humble" and os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")) or "SUBNET"


def stays_on_this_machine() -> bool:
    return discovery_range() in ("LOCALHOST", "OFF") and not any(map(os.environ.get, PEERS))


def addresses() -> set[str]:
    running = {name for name, status in psutil.net_if_stats().items() if status.isup}
    return {
        f"{entry.address} on {name}"
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in running and entry.family == socket.AF_INET
    }


def node_name(endpoint: TopicEndpointInfo) -> str:
    """With its namespace, or `UNNAMED` while only the endpoint has been discovered."""
    return UNNAMED if endpoint.node_name == UNNAMED else f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def all_reliable(publishers: Sequence[TopicEndpointInfo]) -> bool:
    return all(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in publishers)


def listening_qos(reliable: bool) -> QoSProfile:
    """Best effort loses large images, but is all that a best-effort publisher serves."""
    return QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT)
