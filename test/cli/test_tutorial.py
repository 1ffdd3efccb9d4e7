"""The tutorial's commands, as they are written there, on a cell that is small enough for a test."""

import json
import re
import shlex
from pathlib import Path

import numpy as np

from physeval_model.geometry.poses import difference
from physeval_model.robot.robot import Robot

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
SMALLER = {
    "practice-cell": "--episodes 5 --width 320 --camera-hz 5 --task place --workers 1",
    "import": "--workers 1",
    "validate": "--pictured 1 --workers 1",
    "train": "--stage2-steps 5 --video-steps 0",
    "evaluate": "--no-video --workers 1",
}


def test_the_tutorial_leads_from_bags_to_a_ranking_that_carries_its_check(physeval, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "yaml":
            Path("study.yaml").write_text(block)
            continue
        for _, command, *arguments in map(shlex.split, block.splitlines()):
            status, printed[command] = physeval(command, *arguments, *SMALLER.get(command, "").split())
            assert status == 0, f"{command}: {printed[command]}"

    found, true = Robot("mine.yaml"), Robot("cell/truth/profile.yaml")
    for name, camera in true.cameras.items():
        error = difference(found.cameras[name].T_link_optical, camera.T_link_optical)
        assert np.linalg.norm(error[:3]) < 0.02 and np.degrees(np.linalg.norm(error[3:])) < 2, name
    check = json.loads(Path("check/validation.json").read_text())
    assert len(check["replays"]) == 2 and not check["refused"]
    assert check["psnr_db"]["imagined"] > check["psnr_db"]["repeated"] + 3
    summary = json.loads(Path("ranking/results.json").read_text())["summary"]
    assert summary["check"]["psnr_db"] == check["psnr_db"]
