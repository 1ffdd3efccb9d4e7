"""Calibrating depth cameras: each is found by itself, and then all are refined together."""

from collections.abc import Sequence
from dataclasses import dataclass

from physeval_model.calibration.landmarks import by_landmarks
from physeval_model.calibration.quality import Quality, assess, camera_fit, is_found
from physeval_model.calibration.refinement import Refined, refine
from physeval_model.calibration.rig import Rig, carrying_hand, is_fixed
from physeval_model.calibration.search import SCORED_SHOTS, search
from physeval_model.calibration.shots import Shot
from physeval_model.calibration.spacing import place_arms
from physeval_model.robot.corrections import rigid
from physeval_model.robot.robot import Robot

LENIENCY = 2.0
"""Before the refinement, joint offsets may still keep much of the robot from fitting."""


@dataclass(frozen=True, eq=False)
class DepthCalibration:
    refined: Refined | None
    """Of the cameras that were found, if any."""
    qualities: dict[str, Quality]
    refused: dict[str, str]
    """For each of the others, why, and what to record."""
    attempts: dict[str, Rig]
    """The best that was reached for those, to be looked at."""


def calibrate_from_depth(robot: Robot, shots: Sequence[Shot]) -> DepthCalibration:
    """`robot` may be a draft. The most varied moments come first in `shots`."""
    names = sorted(dict.fromkeys(shot.name for shot in shots), key=lambda name: not is_fixed(robot, name))
    own = {name: [shot for shot in shots if shot.name == name] for name in names}
    rig, faults, attempts = Rig.of(robot), dict[str, str](), dict[str, Rig]()
    for name in names:
        attempt, fault = _find(rig, own[name], shots)
        if fault is None:
            rig = place_arms(attempt, own[name]) if is_fixed(robot, name) and not rig.Ts_link_optical else attempt
        else:
            faults[name], attempts[name] = fault, attempt

    refined, qualities, retried = None, dict[str, Quality](), set[str]()
    while rig.Ts_link_optical and refined is None:
        for name in [name for name in faults if name not in retried]:
            retried.add(name)
            if (T_link_optical := by_landmarks(rig, own[name], shots)) is not None:
                rig = rig.with_camera(name, T_link_optical)
        refined = refine(rig, [shot for shot in shots if shot.name in rig.Ts_link_optical])
        verdicts = {name: assess(refined, own[name]) for name in rig.Ts_link_optical}
        qualities = {name: quality for name, (quality, fault) in verdicts.items() if fault is None}
        faults = {name: fault for name, fault in faults.items() if name not in qualities}
        # A wrong camera bends the others, so they are refined again without it. Moving ones are suspected first.
        failed = {name: fault for name, (_, fault) in verdicts.items() if fault}
        if failed := {name: fault for name, fault in failed.items() if not is_fixed(robot, name)} or failed:
            faults, attempts, refined = failed | faults, attempts | dict.fromkeys(failed, refined.rig), None
            rig = Rig(
                robot, {name: T for name, T in rig.Ts_link_optical.items() if name not in failed}, rig.corrections
            )
    refused = {name: f"Camera '{name}': {fault}. {_advice(robot, name)}" for name, fault in faults.items()}
    return DepthCalibration(refined, qualities, refused, {name: attempts[name] for name in faults})


def _find(rig: Rig, own: Sequence[Shot], shots: Sequence[Shot]) -> tuple[Rig, str | None]:
    """The rig with this camera's best pose, and why that will not do."""
    name = own[0].name
    guess, hand = rig.robot.profile.cameras[name].T_link_optical, carrying_hand(rig.robot, name)
    hints = None if guess is None else rigid(guess), by_landmarks(rig, own, shots) if hand else None
    if (found := search(rig, own, [hint for hint in hints if hint is not None])) is None:
        return rig, f"its depth shows {'no fingers' if hand else 'nothing that stands clear of tables and walls'}"
    rig = rig.with_camera(name, found.T_link_optical)
    if not is_found(rig, name, camera_fit(rig, own[:SCORED_SHOTS]), LENIENCY):
        return rig, "the robot's shape was not found in its depth"
    return rig, "two different poses fit its depth about equally well" if found.ambiguous else None


def _advice(robot: Robot, name: str) -> str:
    link = robot.profile.cameras[name].link or robot.link_names[0]
    record = (
        "the arm in 3 or more clearly different poses, with most of it in view and clear of the table"
        if is_fixed(robot, name)
        else "the hand open and empty, at several tilts, 15 to 40 cm above a patterned table that a fixed camera sees"
    )
    return (
        f"Record {record}. Check too that the camera is on link '{link}' and was not moved, that depth is in "
        "millimetres and aligned to colour, and that the joints are in the URDF's units."
    )
