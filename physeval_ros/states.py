"""Publishing the joints, on each of the wire's topics and at its rate."""

import math

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from physeval_model.robot.robot import Robot
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.moment import Moment
from physeval_ros.topics import FRAMES_QOS, JOINT_TARGETS, URDF_JOINT_STATES
from physeval_ros.wire import Wire


class StatePublisher:
    def __init__(self, node: Node, robot: Robot, wire: Wire) -> None:
        self._robot, self._ports = robot, wire.states
        self._states = {topic: node.create_publisher(JointState, topic, p.qos) for topic, p in wire.states.items()}
        self._targets = node.create_publisher(JointState, JOINT_TARGETS, FRAMES_QOS)
        self._urdf = node.create_publisher(JointState, URDF_JOINT_STATES, FRAMES_QOS)
        self._last: dict[str, JointState] = {}

    def send(self, moment: Moment, stamp_ns: int, bag: Bag | None) -> None:
        header, robot, outgoing = Header(stamp=messages.stamp(stamp_ns)), self._robot, []
        for topic, port in self._ports.items():
            if moment.step % max(round(1 / port.per_frame), 1) == 0:
                positions, velocities = port.joints.positions(moment.joints), port.joints.velocities(moment.velocities)
                self._last[topic] = messages.joint_state(header, port.joints.names, positions, velocities)
                outgoing.append((self._states[topic], self._last[topic]))
        targets = JointState(header=header, name=robot.joint_names, position=moment.targets.tolist())
        outgoing.append((self._targets, targets))
        if bag or self._urdf.get_subscription_count():
            kinematics = robot.kinematics
            names, positions = [j.name for j in kinematics.urdf_joints], kinematics.urdf_positions(moment.joints)
            state = messages.joint_state(header, names, positions, kinematics.coupling @ moment.velocities)
            outgoing.append((self._urdf, state))
        for publisher, message in outgoing:
            publisher.publish(message)
            if bag:
                bag.write(publisher.topic_name, message, stamp_ns)

    def repeats(self, step: int) -> dict[str, int]:
        """How many messages each topic that is heard gets from this frame to the next. They add up to its rate."""
        counts = {
            topic: math.floor((step + 1) * port.per_frame + 1e-6) - math.floor(step * port.per_frame + 1e-6)
            for topic, port in self._ports.items()
        }
        return {topic: count for topic, count in counts.items() if count > 1 and self._is_heard(topic)}

    def repeat(self, topic: str, stamp_ns: int) -> None:
        self._last[topic].header = Header(stamp=messages.stamp(stamp_ns))
        self._states[topic].publish(self._last[topic])

    def _is_heard(self, topic: str) -> bool:
        return self._states[topic].get_subscription_count() > 0
