"""Finding the robot's URDF: the parameter, else the latched topic, else the profile's file."""

import time

from rclpy.node import Node
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_ros.ros_node import spinning
from physeval_ros.topics import LATCHED_QOS, ROBOT_DESCRIPTION

DISCOVERY_S = 1.0
"""How long a robot_state_publisher that is already running may take to be seen."""
PATIENCE_S = 10.0
"""How long to wait for a description that is known to exist, or that there is no doing without."""


class DescriptionListener:
    """Make it early: discovery then goes on while the heavy libraries load, and costs no time."""

    def __init__(self, node: Node) -> None:
        self._node, self._since_s = node, time.monotonic()
        self._heard: list[String] = []
        self._subscription = node.create_subscription(String, ROBOT_DESCRIPTION, self._heard.append, LATCHED_QOS)
        self.topic: str = self._subscription.topic_name

    def wait(self, required: bool) -> str | None:
        """The topic's URDF, or None if nobody publishes one."""
        asked_s = time.monotonic()
        if required and not self._published():
            self._node.get_logger().info(f"The profile has no `urdf`. Waiting {PATIENCE_S:g} s for {self.topic}.")
        with spinning(self._node) as spin:
            while not self._heard and time.monotonic() < asked_s + PATIENCE_S:
                if not required and not self._published() and time.monotonic() > self._since_s + DISCOVERY_S:
                    break
                spin()
        if not self._heard and self._published():
            # Falling back on the profile's URDF would quietly run another robot than the user's.
            raise InputError(f"{self.topic} has a publisher, but no latched description came in {PATIENCE_S:g} s.")
        if not self._heard and required:
            raise InputError(
                f"The profile has no `urdf`, and nothing came on {self.topic} in {PATIENCE_S:g} s. Start a "
                "robot_state_publisher in this ROS domain, set the robot_description parameter, or add `urdf`."
            )
        self._node.destroy_subscription(self._subscription)
        return self._heard[-1].data if self._heard else None

    def _published(self) -> bool:
        return self._node.count_publishers(self.topic) > 0
