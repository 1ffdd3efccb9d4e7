"""Whether a camera's pose can be stood behind, and how well it is known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physeval_model.calibration.fit import Fit, measure_fit
from physeval_model.calibration.refinement import Refined
from physeval_model.calibration.rig import Rig, carrying_hand, find_arms, is_fixed
from physeval_model.calibration.shots import Shot

LEAST_MET, MOST_ABSENT = 0.45, 0.2
"""Shares of the drawn robot. The rest may be hidden, or too near the table to tell from it."""
LEAST_AREA_M2, LEAST_FINGER_AREA_M2 = 0.005, 0.0002
LEAST_LINK_AREA_M2 = 0.0005
LEAST_AGREEING, LEAST_LIKENESS = 0.7, 0.35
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
    astray: tuple[str, ...]
    """The links that are often drawn where the camera sees nothing."""

    def __str__(self) -> str:
        shares = {"the drawn robot": self.robot_met, "the scene in other views": self.scene_met}
        met = " and ".join(f"{share:.0%} of {what}" for what, share in shares.items() if share is not None)
        errors = f"{_errors(self.position_m, self.angle_rad)} against the arms, {_errors(*self.in_link)} in its link"
        return f"{errors}; in {self.shots} picture{'s' * (self.shots != 1)}, depth meets {met}"


def _errors(position_m: float, angle_rad: float) -> str:
    return f"±{1000 * position_m:.1f} mm and ±{np.degrees(angle_rad):.2f}°"


def _least_area_m2(rig: Rig, name: str) -> float:
    return LEAST_FINGER_AREA_M2 if carrying_hand(rig.robot, name) else LEAST_AREA_M2


def camera_fit(rig: Rig, shots: Sequence[Shot]) -> Fit:
    return measure_fit(rig, shots, rig.link_poses(np.array([shot.joints for shot in shots])))


def is_found(rig: Rig, name: str, fit: Fit, leniency: float = 1.0) -> bool:
    """Whether the drawn robot, or one of its arms, lies on the real one. A base alone could be any box or post."""
    moving = rig.robot.kinematics.moves.any(axis=0)
    return any(
        fit.met[links].sum() > _least_area_m2(rig, name)
        and fit.met[links].sum() > LEAST_MET / leniency * fit.drawn[links].sum()
        and fit.absent[links].sum() < MOST_ABSENT * leniency * fit.drawn[links].sum()
        for links in (moving, *(moving & arm.links for arm in find_arms(rig.robot) if leniency > 1))
    )


def assess(refined: Refined, shots: Sequence[Shot]) -> tuple[Quality, str | None]:
    """Of one camera's shots. The text says why its pose is not to be used."""
    rig, name = refined.rig, shots[0].name
    fit, columns = camera_fit(rig, shots), rig.camera_columns(name)
    errors = np.linalg.norm(np.reshape([refined.held_sigmas[columns], refined.sigmas[columns]], (4, 3)), axis=1)
    scene_met, likeness = _agreement(refined, name)
    sees_robot = fit.drawn.sum() > _least_area_m2(rig, name)
    moving = rig.robot.kinematics.moves.any(axis=0)
    astray = moving & (fit.drawn > LEAST_LINK_AREA_M2) & (fit.absent > 1.5 * MOST_ABSENT * fit.drawn)
    quality = Quality(
        float(errors[0]),
        float(errors[1]),
        (float(errors[2]), float(errors[3])),
        float(fit.met.sum() / fit.drawn.sum()) if sees_robot else None,
        scene_met,
        len(shots),
        tuple(rig.robot.link_names[link] for link in np.flatnonzero(astray)),
    )
    contradicted = sees_robot and fit.absent.sum() > 2 * MOST_ABSENT * fit.drawn.sum()
    if not is_found(rig, name, fit) and (contradicted or likeness < LEAST_LIKENESS):
        return quality, "at the best pose, the drawn robot does not lie on the real one"
    if scene_met is not None and scene_met < LEAST_AGREEING:
        return quality, "at the best pose, it sees the table elsewhere than the other views do"
    if quality.position_m > MOST_POSITION_M or quality.angle_rad > MOST_ANGLE_RAD:
        return quality, f"its pose is known only to {_errors(quality.position_m, quality.angle_rad)}"
    return quality, None


def _agreement(refined: Refined, name: str) -> tuple[float | None, float]:
    """With the views that can vouch for it, in depth and in texture. Each place where it rests counts once."""
    rig, places = refined.rig, defaultdict(list)
    # Where a moving camera and a fixed one disagree, the moving one is at fault: it sees less of the robot.
    only_fixed = any(is_fixed(rig.robot, other) for other in rig.Ts_link_optical)
    for pair, found in refined.overlaps.items():
        for own, other in pair, pair[::-1]:
            if own.name == name and (is_fixed(rig.robot, other.name) or not only_fixed):
                position = rig.camera_pose(name, rig.link_poses(own.joints))[:3, 3]
                places[tuple(np.round(position / 0.05))].append((found.agreeing, found.likeness))
    if not places:
        return None, 0.0
    agreeing, likeness = np.mean([np.mean(shares, axis=0) for shares in places.values()], axis=0).tolist()
    return agreeing, likeness
