"""Whether a camera's pose can be stood behind, and how well it is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physeval_model.calibration.fit import Fit, measure_fit
from physeval_model.calibration.refinement import Refined
from physeval_model.calibration.rig import Rig, find_arms, is_fixed
from physeval_model.calibration.shots import Shot

LEAST_MET, MOST_ABSENT = 0.45, 0.2
"""Shares of the drawn robot. The rest may be hidden, or too near the table to tell from it."""
LEAST_AREA_M2, LEAST_FINGER_AREA_M2 = 0.005, 0.0002
LEAST_AGREEING, LEAST_LIKENESS = 0.6, 0.4
MOST_POSITION_M, MOST_ANGLE_RAD = 0.01, np.radians(1.0)


@dataclass(frozen=True)
class Quality:
    position_m: float
    angle_rad: float
    """Standard errors against the moving arms, if depth and the camera info have no bias."""
    in_link: tuple[float, float]
    """The same against its own link. A turn of the camera about a joint's axis may pass for that joint's offset."""
    robot_met: float | None
    """The share of the drawn robot at which depth agrees; None if the camera sees none of it."""
    scene_met: float | None
    """The share of the scene on which it agrees with other views; None if it shares none."""
    shots: int

    def __str__(self) -> str:
        shares = {"the drawn robot": self.robot_met, "the scene in other views": self.scene_met}
        met = " and ".join(f"{share:.0%} of {what}" for what, share in shares.items() if share is not None)
        errors = f"{_errors(self.position_m, self.angle_rad)} against the arms, {_errors(*self.in_link)} in its link"
        return f"{errors}; in {self.shots} picture{'s' * (self.shots != 1)}, depth meets {met}"


def _errors(position_m: float, angle_rad: float) -> str:
    return f"±{1000 * position_m:.1f} mm and ±{np.degrees(angle_rad):.2f}°"


def camera_fit(rig: Rig, shots: Sequence[Shot]) -> Fit:
    return measure_fit(rig, shots, rig.link_poses(np.array([shot.joints for shot in shots])))


def is_found(rig: Rig, fit: Fit, by_fingers: bool, leniency: float = 1.0) -> bool:
    """Whether the drawn robot, or one of its arms, lies on the real one. A base alone could be any box or post."""
    moving = rig.robot.kinematics.moves.any(axis=0)
    return any(
        fit.met[links].sum() > (LEAST_FINGER_AREA_M2 if by_fingers else LEAST_AREA_M2)
        and fit.met[links].sum() > LEAST_MET / leniency * fit.drawn[links].sum()
        and fit.absent[links].sum() < MOST_ABSENT * leniency * fit.drawn[links].sum()
        for links in (moving, *(moving & arm.links for arm in find_arms(rig.robot) if leniency > 1))
    )


def assess(refined: Refined, shots: Sequence[Shot], by_fingers: bool) -> tuple[Quality, str | None]:
    """Of one camera's shots. The text says why its pose is not to be used."""
    rig, name = refined.rig, shots[0].name
    fit, columns = camera_fit(rig, shots), rig.camera_columns(name)
    errors = np.linalg.norm(np.reshape([refined.held_sigmas[columns], refined.sigmas[columns]], (4, 3)), axis=1)
    overlaps = {pair: found for pair, found in refined.overlaps.items() if name in (pair[0].name, pair[1].name)}
    # Where a moving camera and a fixed one disagree, the moving one is at fault: it sees less of the robot.
    own = [
        found
        for pair, found in overlaps.items()
        if not is_fixed(rig.robot, name) or all(is_fixed(rig.robot, shot.name) for shot in pair)
    ]
    sees_robot = fit.drawn.sum() > (LEAST_FINGER_AREA_M2 if by_fingers else LEAST_AREA_M2)
    quality = Quality(
        float(errors[0]),
        float(errors[1]),
        (float(errors[2]), float(errors[3])),
        float(fit.met.sum() / fit.drawn.sum()) if fit.met.sum() > 0 and sees_robot else None,
        float(np.mean([found.agreeing for found in overlaps.values()])) if overlaps else None,
        len(shots),
    )
    knows_scene = bool(own) and np.median([found.likeness for found in own]) > LEAST_LIKENESS
    if not (knows_scene or is_found(rig, fit, by_fingers)):
        return quality, "at the best pose, the drawn robot does not lie on the real one"
    if own and np.median([found.agreeing for found in own]) < LEAST_AGREEING:
        return quality, "at the best pose, it sees the table elsewhere than the other views do"
    if quality.position_m > MOST_POSITION_M or quality.angle_rad > MOST_ANGLE_RAD:
        return quality, f"its pose is known only to {_errors(quality.position_m, quality.angle_rad)}"
    return quality, None
