"""All checks, in the order in which their faults are best mended."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from physeval_model.checkup.findings import Area, Checkup
from physeval_model.checkup.install import check_install
from physeval_model.checkup.profile import check_robot, check_wire
from physeval_model.checkup.starts import check_start
from physeval_model.checkup.topics import TopicCheck, wanted_topics
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.robot.description import from_topic
from physeval_model.robot.profile import read_profile
from physeval_model.robot.robot import Robot


def run_checkup(profile: str, model: str, starts: Sequence[str], listen_s: float | None, out: Path | None) -> Checkup:
    """Topics are listened to for `listen_s`, if given. Overlays go in `out`, or else in a temporary folder."""
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and is not an empty folder. Give a new one, or remove it.")
    checkup, robot = Checkup(), None
    areas = (Area(checkup, name) for name in ("install", "profile", "model", "calibration", "topics"))
    install, described, modelled, calibration, topics = areas
    ros = check_install(install, needs_ros=listen_s is not None)
    with described.attempt():
        robot = _load_robot(described, profile, ros if listen_s else None, bool(starts or listen_s))
    whole = robot is not None and len(robot.cameras) == len(robot.profile.cameras)
    if robot:
        check_robot(described, robot)
        with described.attempt():
            check_wire(described, robot)
            if ros and whole:
                ros.check_wire(robot)
    with modelled.attempt():
        loaded = load_model(model)
        if robot and whole:
            ImaginedWorld(robot, loaded)
        modelled.ok(f"{model} loads{', and suits the profile' * whole}.")
    if robot and starts:
        out = out or Path(tempfile.mkdtemp(prefix="physeval-doctor-"))
        for number, start in enumerate(starts, 1):
            with calibration.attempt():
                check_start(calibration, robot, start, out / f"{number}_{Path(start).resolve().name}")
    if robot and ros and listen_s:
        with topics.attempt():
            TopicCheck(topics, robot, ros.listen(wanted_topics(robot), listen_s)).run()
    return checkup


def _load_robot(area: Area, profile: str, ros: ModuleType | None, needed: bool) -> Robot | None:
    if read_profile(profile).urdf or (needed and ros is None):
        return Robot(profile, draft=True)
    if ros:
        return Robot(profile, from_topic(ros.hear_description(), read_profile(profile)), draft=True)
    area.warning(f"{profile} has no `urdf`, so it is not checked. Add one, or give --topics to hear robot_description.")
    return None
