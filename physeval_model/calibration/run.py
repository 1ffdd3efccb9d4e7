"""`physeval calibrate`: from a profile and pictures of the robot to a calibrated profile."""

from collections.abc import Sequence
from pathlib import Path

from physeval_model.calibration.inputs import Inputs, find_inputs, repoint
from physeval_model.calibration.methods import from_colour, from_depth, with_fitted_servo
from physeval_model.calibration.report import Report
from physeval_model.errors import InputError
from physeval_model.robot.profile import write_profile
from physeval_model.robot.robot import Robot


def calibrate(
    profile: str | None, sources: Sequence[str], out: Path, keep: Sequence[str] = (), force: bool = False
) -> Report:
    """If only some cameras are found, a new `out` is written with no pose for the others."""
    if out.is_dir():
        raise InputError(f"--out names the folder {out}. Give the name of a YAML file.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Choose another --out, or give --force to replace it.")
    inputs = find_inputs(sources)
    if profile is None and len(inputs.profiles) != 1:
        raise InputError("Give --profile. Only a single imported folder says which robot it shows.")
    robot, files = Robot(profile or inputs.profiles[0], draft=True), out.with_name(f"{out.stem}_calibration")
    if unknown := [name for name in keep if name not in robot.cameras]:
        raise InputError(
            f"--keep names '{unknown[0]}', which is no camera with a pose and a camera info in {robot.profile_path}. "
            f"Those are: {', '.join(robot.cameras) or 'none'}."
        )
    if not (names := [name for name in robot.profile.cameras if name not in keep]):
        raise InputError("--keep names every camera, which leaves nothing to calibrate.")

    report = Report(kept=list(dict.fromkeys(keep)))
    found = from_depth(robot, inputs, names, files, report)
    found = from_colour(robot, found, inputs.episodes, _left(names, report), files, report)
    for name in _left(names, report):
        if name in robot.cameras:
            report.kept.append(name)
        else:
            report.refused[name] = _unseen(robot, inputs, name)
    if not report.cameras and not report.refused:
        report.refused = {name: _unseen(robot, inputs, name) for name in names}
        report.kept = list(keep)
    if not report.cameras or (report.refused and out.exists()):
        return report

    blank = {name: found.cameras[name].model_copy(update={"T_link_optical": None}) for name in report.refused}
    found = found.model_copy(update={"cameras": found.cameras | blank})
    write_profile(with_fitted_servo(robot, found, inputs.episodes, report), out, robot.profile_path)
    report.profile = out
    if not report.refused:
        report.notes += [repoint(path, out) for path in inputs.profiles]
    return report


def _left(names: Sequence[str], report: Report) -> list[str]:
    return [name for name in names if name not in report.cameras and name not in report.refused]


def _unseen(robot: Robot, inputs: Inputs, name: str) -> str:
    if inputs.episodes:
        return f"Camera '{name}': no recording has its video. Record some, or take it out of {robot.profile_path}."
    if name not in robot.lenses:
        return f"Camera '{name}' has no camera_info in {robot.profile_path}. Give it one, or calibrate from recordings."
    return (
        f"Camera '{name}': no start has {name}.png with a measured {name}.depth.png. Colour alone takes video: "
        "calibrate from a folder that `physeval import` wrote."
    )
