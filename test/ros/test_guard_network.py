"""The guard on one host and a driver on another: two network namespaces, joined by a cable and to nothing else."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

import stand_ins
from bags import read_notes
from sandboxes import two_hosts

WAIT_S = 120
DRIVER = stand_ins.__file__, "driver", "piper", "joint_states", "joint_commands"
SERVER = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="server" is_default_profile="true"><rtps>
<prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
<builtin><discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
<metatrafficUnicastLocatorList><locator><udpv4><address>192.0.2.2</address><port>11811</port></udpv4></locator>
</metatrafficUnicastLocatorList></builtin></rtps></participant></profiles>"""


@pytest.fixture
def lab():
    with two_hosts() as hosts:
        yield hosts


@pytest.fixture
def start(lab):
    """Runs Python on a host with ROS's default discovery, and waits for a line that holds `ready`."""
    with ExitStack() as stack:

        def start(host, *arguments, ready="up", **settings):
            process = subprocess.Popen(
                [*host.enter, "timeout", str(WAIT_S), sys.executable, *map(str, arguments)],
                env=os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", **settings},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            said = ""
            while ready not in said:
                said += (line := process.stdout.readline())
                assert line, said
            return process

        yield start


def test_the_node_refuses_to_start_beside_a_driver_and_stops_when_one_appears(lab, start, small_profile, tmp_path):
    desk, robot, plug_in = lab
    plug_in()
    sim = "-m", "physeval_model", "sim", "--world=twin", f"--profile={small_profile}"
    start(robot, *DRIVER, ROS_DOMAIN_ID="1")
    refused = start(desk, *sim, f"--record={tmp_path / 'refused'}", ready="", ROS_DOMAIN_ID="1")
    running = start(desk, *sim, f"--record={tmp_path}", ready="ROS domain 2, discovery range SUBNET", ROS_DOMAIN_ID="2")
    (line,) = refused.communicate()[0].splitlines()
    assert refused.returncode == 1 and not (tmp_path / "refused").exists()
    assert "Refusing to start" in line and "Node /piper listens to /joint_commands, publishes /joint_states." in line

    assert running.poll() is None
    start(robot, *DRIVER, ROS_DOMAIN_ID="2")
    said = running.communicate()[0]
    assert running.returncode == 1 and "Traceback" not in said
    assert said.splitlines()[-1].startswith("Error: Stopped: a live driver is on the robot's topics. Node /piper")
    notes = read_notes(tmp_path / "episode_0000")
    assert notes["valid"] == "false" and "Node /piper" in notes["invalid_reason"]


def test_a_cable_that_is_plugged_in_later_stops_the_robot_unless_it_is_confined(lab, start):
    desk, robot, plug_in = lab
    confined = start(desk, stand_ins.__file__, "guarded", ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    guard = start(desk, stand_ins.__file__, "guarded")
    plug_in()
    assert "joined a network (192.0.2.1 on cable)" in guard.stdout.readline()
    start(robot, *DRIVER)
    assert "Node /piper" in start(desk, stand_ins.__file__, "guarded").stdout.readline()
    assert confined.communicate()[0] == ""


def test_a_driver_behind_a_discovery_server(lab, start, tmp_path):
    desk, robot, plug_in = lab
    plug_in()
    (profile := tmp_path / "server.xml").write_text(SERVER)
    server = stand_ins.__file__, "driver", "server", "unused", "unused"
    start(robot, *server, FASTRTPS_DEFAULT_PROFILES_FILE=str(profile), ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT")
    start(robot, *DRIVER, ROS_DISCOVERY_SERVER="192.0.2.2:11811")
    guard = start(desk, stand_ins.__file__, "guarded", ROS_DISCOVERY_SERVER="192.0.2.2:11811")
    assert "Node /piper" in guard.stdout.readline()
