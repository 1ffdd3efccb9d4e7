"""The perceive-and-plan policy as a process that knows only ROS topics: `python -m physeval_ros.demo_policy`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import typer
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_model.policies.perceive_and_plan import PerceiveAndPlan, Settings
from physeval_model.policies.policy import Policy
from physeval_model.robot.camera_info import message_lens
from physeval_model.robot.description import from_topic
from physeval_model.robot.profile import DEFAULT_PROFILE, read_profile
from physeval_model.robot.robot import Robot
from physeval_model.tasks import read_task
from physeval_model.world import Observation, Size, View
from physeval_ros.client import Frame, RobotClient
from physeval_ros.topics import FRAMES_QOS, LATCHED_QOS, ROBOT_DESCRIPTION, VIEWS, camera_info_topic


class Heard(Observation):
    """A frame from the topics. Its images have the size that the cameras publish, whatever size is asked."""

    def __init__(self, robot: Robot, frame: Frame) -> None:
        self._robot, self._frame = robot, frame
        self.joints = robot.joint_array(frame.joints, "The joint state")

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        names = self._robot.select_cameras(cameras, None)
        return {name: View(self._frame.rgb(name), self._frame.depth_m(name)) for name in names}


def drive(client: RobotClient, robot: Robot, policy: Policy) -> None:
    """Time is counted in frames, so a world that is slower than the clock changes nothing."""
    frame = client.latest_frame()
    while (chunk := policy.act(Heard(robot, frame))) is not None:
        if len(chunk):
            client.send_chunk(robot.joint_names, chunk, robot.period_s)
            # Frames that came while the policy was thinking are not the chunk's.
            client.latest_frame()
        for _ in range(max(len(chunk), 1)):
            frame = client.next_frame()


def hear_robot(client: RobotClient, profile: str) -> Robot:
    """The URDF and the intrinsics come from their topics; the profile adds where cameras and grippers are."""
    description = _hear(client, String, ROBOT_DESCRIPTION, LATCHED_QOS).data
    robot = Robot(profile, from_topic(description, read_profile(profile)))
    for name, mounted in robot.cameras.items():
        info = _hear(client, CameraInfo, camera_info_topic(name), FRAMES_QOS)
        lens = message_lens(info, camera_info_topic(name))
        robot.cameras[name] = replace(mounted, camera=lens.pinhole, lens=lens if lens.distorts else None)
    return robot


def _hear(client: RobotClient, kind: type, topic: str, qos: QoSProfile) -> Any:
    heard: dict[str, Any] = {}
    client.node.create_subscription(kind, topic, lambda message: heard.update(latest=message), qos)
    client.wait_until(lambda: heard, f"a message on {topic}")
    return heard["latest"]


def main(
    task: Annotated[str, typer.Option(help="A bundled task or a task's file.")] = "place",
    profile: Annotated[str, typer.Option(help="The robot's profile, for its camera mounts.")] = DEFAULT_PROFILE,
    aim_error_cm: Annotated[float, typer.Option(help="Put the aim off by this much.")] = 0.0,
) -> None:
    """Do one task on the robot of this ROS domain, and exit."""
    try:
        goal, settings = read_task(task), Settings(aim_error_cm / 100)
        with RobotClient(list(read_profile(profile).cameras), VIEWS) as client:
            robot = hear_robot(client, profile)
            drive(client, robot, PerceiveAndPlan(robot, goal, settings, lambda text: print(f"  {text}", flush=True)))
    except (InputError, TimeoutError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
