"""PhysEval as a package in a user's workspace."""

import json
import os
import shutil
import sys
from pathlib import Path

from checkouts import CHECKOUT, copy_checkout, run

DOWNSTREAM = {
    "package.xml": """<package format="3">
        <name>downstream</name><version>0.0.0</version><description>A user's policy.</description>
        <maintainer email="test@example.invalid">test</maintainer><license>Apache-2.0</license>
        <exec_depend>physeval</exec_depend><export><build_type>cmake</build_type></export></package>""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(downstream NONE)
install(PROGRAMS policy DESTINATION bin)""",
    "policy": """#!/usr/bin/env python3
import json, os, physeval_msgs, physeval_ros
from ament_index_python import get_package_prefix
from physeval_model.bundled import SHARE
from physeval_msgs.msg import ActionChunk
from rclpy.serialization import deserialize_message, serialize_message

chunk = deserialize_message(serialize_message(ActionChunk(joint_names=["a"], positions=[0.5])), ActionChunk)
print(json.dumps({
    "chunk": [chunk.joint_names, list(chunk.positions)],
    "found": [physeval_msgs.__file__, physeval_ros.__file__, str(SHARE), get_package_prefix("physeval_msgs")],
    "libraries": os.environ["LD_LIBRARY_PATH"].split(":"),
}))""",
}


def test_in_a_colcon_workspace_a_downstream_package_imports_the_messages(tmp_path):
    copy_checkout(tmp_path / "src/physeval")
    (downstream := tmp_path / "src/downstream").mkdir()
    for name, text in DOWNSTREAM.items():
        (downstream / name).write_text(text)
    # `make setup` puts it there, where CMake takes its headers for part of the source.
    (home := tmp_path / "src/physeval/.venv").symlink_to(sys.prefix)
    shell = os.environ | {"VIRTUAL_ENV": str(home), "PATH": f"{home / 'bin'}:{os.environ['PATH']}"}
    # One job, as other tests run beside this one.
    run("colcon", "build", "--packages-up-to", "downstream", cwd=tmp_path, env=shell | {"MAKEFLAGS": "-j1"})
    for folder in ("src", "build"):
        shutil.rmtree(tmp_path / folder)

    seen = json.loads(run("bash", "-c", "source install/setup.bash && policy", cwd=tmp_path))
    prefix = tmp_path / "install/physeval"
    assert seen["chunk"] == [["a"], [0.5]]
    # .venv has all of these too.
    assert all(Path(path).is_relative_to(prefix) for path in seen["found"]), seen["found"]
    assert str(prefix / "lib") in seen["libraries"]
    assert os.access(prefix / "lib/physeval/sim_robot", os.X_OK)
    for name in ("launch/sim_robot.launch.py", "config/models/mini/model.safetensors"):
        assert (prefix / "share/physeval" / name).read_bytes() == (CHECKOUT / name).read_bytes()
