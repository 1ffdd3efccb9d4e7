"""Where the URDF comes from, and how the node ends when it cannot start."""

import os
import signal
import subprocess

import pytest
import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_ros.client import RobotClient
from physeval_ros.main import serve
from physeval_ros.options import Options
from physeval_ros.process import SimProcess, private_domain
from physeval_ros.topics import LATCHED_QOS
from ros_client import arrive, receive


def renamed(robot, name):
    return robot.description.replace(f'"{robot.name}"', f'"{name}"', 1)


def test_a_latched_description_wins_over_the_profile_and_the_parameter_over_both(robot, small_profile):
    with RobotClient() as state_publisher:
        latched = state_publisher.node.create_publisher(String, "/robot_description", LATCHED_QOS)
        latched.publish(String(data=renamed(robot, "on_the_topic")))
        with SimProcess(Options(str(small_profile), world="twin")) as sim, RobotClient(check=sim.check) as client:
            client.next_frame()
            assert "Robot 'on_the_topic'" in sim.output
            assert client.node.count_publishers("/robot_description") == 1

        options = Options(str(small_profile), world="twin", robot_description=renamed(robot, "in_the_parameter"))
        with SimProcess(options, ["--ros-args", "-r", "__ns:=/cell"]) as sim, RobotClient(check=sim.check) as client:
            assert "in_the_parameter" in receive(client, String, "/cell/robot_description", LATCHED_QOS).data


def test_a_profile_with_no_urdf_waits_for_the_topic(robot, small_profile):
    profile = small_profile.with_name("no_urdf.yaml")
    profile.write_text(yaml.safe_dump({**yaml.safe_load(small_profile.read_text()), "urdf": None}))
    with SimProcess(Options(str(profile), world="twin")) as sim, RobotClient(check=sim.check) as client:
        client.wait_until(lambda: "Waiting" in sim.output, "the node to wait")
        latched = client.node.create_publisher(String, "/robot_description", LATCHED_QOS)
        latched.publish(String(data=robot.description))
        # Sent the moment that the node listens, which is before its first frame.
        client.send_chunk(["left_joint6"], [0.3], 0.1)
        assert arrive(client, {"left_joint6": 0.3})[-1].state.name == list(robot.joint_names)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (Options(clock="sundial"), "'sundial' is not one of auto, wall, lockstep"),
        (Options(patience_s=-1.0), "patience_s is -1"),
        (Options(task="juggle"), "Task 'juggle'"),
        (Options(start="nowhere"), "Start 'nowhere'"),
        (Options(profile="nobody"), "Profile 'nobody'"),
        (Options(robot_description="<robot"), "robot_description is not a usable URDF"),
        (Options(model="nothing"), "nothing"),
        (Options(record=f"{__file__}/bags", world="twin"), "Cannot record into"),
    ],
    ids=["clock", "patience", "task", "start", "profile", "URDF", "checkpoint", "record"],
)
def test_a_bad_option_is_named_in_one_line(options, cause, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(InputError, match=cause) as raised:
        serve(options, [])
    assert "\n" not in str(raised.value)


def test_a_bad_option_ends_the_command_with_that_line_alone():
    with SimProcess(Options(world="mars")) as sim:
        assert sim.process.wait(180) == 1
        assert sim.output == "Error: World 'mars' is not one of imagined, twin.\n"


def test_the_installed_executable_reads_ros_parameters():
    assert (get_package_share_path("physeval") / "launch/sim_robot.launch.py").is_file()
    command = [f"{get_package_prefix('physeval')}/lib/physeval/sim_robot", "--ros-args", "-p", "world:=mars"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert (ended.returncode, ended.stderr) == (1, "Error: World 'mars' is not one of imagined, twin.\n")


def test_private_domains_differ_and_leave_the_environment_as_it_was(domain, monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    before = dict(os.environ)
    with private_domain() as inner:
        assert os.environ["ROS_DOMAIN_ID"] == str(inner) != str(domain)
        assert "ROS_STATIC_PEERS" not in os.environ
    assert dict(os.environ) == before
