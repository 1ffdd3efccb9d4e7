import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.study.forms import as_chunk
from physeval_model.importing.from_aloha import read_aloha
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Ledger

EXPANDED = "study.yaml: with its aliases expanded it has more than 50,000 values or 1 MB"
CAUSES = {
    "yaml size": "profile.yaml is larger than 1 MB",
    "yaml aliases": EXPANDED,
    "yaml merges": EXPANDED,
    "yaml text": EXPANDED,
    "yaml depth": "study.yaml: it is nested more than 50 deep",
    "episodes": "10,000,000,000 episodes, and the limit is 1,000,000",
    "rate": "rate_hz: Input should be less than or equal to 1000",
    "camera": "width: Input should be less than or equal to 4096, not 100000",
    "picture": "head.png has more than 4096 pixels a side",
    "huge picture": "head.png has more than 4096 pixels a side",
    "table size": "labels.csv is larger than 64 MB",
    "table lines": "labels.csv has more than 100,000 rows",
    "table line": "labels.csv has a line of more than 100,000 characters",
    "table columns": "labels.csv has more than 1,000 columns",
    "workbook": "labels.xlsx is not a workbook that can be read: it takes more than 1 GB of memory",
    "urdf size": "r.urdf is larger than 4 MB",
    "urdf entities": "r.urdf is not a usable URDF: limit on input amplification",
    "links": "10,000 links, and the limit is 500",
    "chain": "more than 100 joints in a row",
    "xacro memory": "r.urdf is not a usable xacro file: it takes more than 1 GB of memory",
    "xacro size": "r.urdf gives a URDF of more than 4 MB",
    "mesh size": "a.stl is larger than 100 MB",
    "meshes": "its meshes have more than 400 MB",
    "triangles": "balls.glb: it has 4,116,480 triangles, and the limit is 2,000,000",
    "chunk": "10,000,000,000 steps, and the limit is 100,000",
}


def test_what_is_past_a_limit_is_refused_with_little_memory_and_time(tmp_path):
    script = Path(__file__).with_name("past_limits.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = json.loads(done.stdout)
    assert {name: said[name] for name, cause in CAUSES.items() if cause not in said[name]} == {}


@pytest.mark.parametrize("size", [(0, 10), (10, -1), (4097, 10)])
def test_a_view_cannot_be_asked_for_at_any_size(robot, size):
    with pytest.raises(InputError, match="the limits are 1 and 4096"):
        robot.select_cameras(None, size)


def test_a_policy_cannot_answer_without_end(robot):
    with pytest.raises(InputError, match="100,001 steps"):
        as_chunk(np.broadcast_to(robot.home, (100_001, len(robot.home))), robot, robot.home)


def test_a_small_hdf5_file_cannot_declare_huge_frames(robot, tmp_path):
    with h5py.File(path := tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"] = [robot.home] * 2
        file.create_dataset("observations/images/cam_high", (2, 7000, 7000, 3), np.uint8, chunks=True)
    with pytest.raises(InputError, match=r"frames of \(7000, 7000, 3\), which is past the limit"):
        read_aloha(path, robot, Overrides(), tmp_path / "footage", Ledger())
