"""How far to trust a fitted camera, and why one is refused."""

from typing import NamedTuple

import numpy as np

from physeval_model.calibration.colour.fitting import Fit, share
from physeval_model.calibration.colour.mechanism import Mechanism
from physeval_model.calibration.rig import find_arms

MAX_POSITION_M, MAX_ANGLE_RAD, MAX_FOCAL = 0.02, np.radians(2), 0.05
"""The first is for each metre from the link's origin, beyond the first: no video tells the first joint's zero."""
LEAST_ERRORS = 0.002, np.radians(0.2), 0.0
"""No URDF is truer than this, however many pictures agree."""
MIN_AGREEMENT = 0.4
"""By chance, a sixth of an outline lies on edges."""
MIN_OUTLINE = 120
"""Independent places that lie on edges. With fewer, the twenty or so unknowns can be bent to meet a hand alone."""
MIN_GOOD_CLIPS = 0.7


class Quality(NamedTuple):
    """The errors are expected ones, root mean square."""

    position_m: float
    angle_rad: float
    focal: float
    """As a share of the focal length."""
    delay_s: float
    """How far the video lags behind the joints."""
    agreement: float
    """The share of the outline that lies on edges, or for a moving camera, of corners that stand still in the world."""
    fixed: bool

    def __str__(self) -> str:
        agreeing = "the robot's outline lies on edges" if self.fixed else "the corners followed stand still"
        order = "behind" if self.delay_s > 0 else "ahead of"
        lag = f"; the video is {abs(self.delay_s) * 1000:.0f} ms {order} the joints"
        return (
            f"from colour, to about {self.position_m * 1000:.0f} mm and {np.degrees(self.angle_rad):.1f}°; "
            f"{self.agreement:.0%} of {agreeing}{lag if abs(self.delay_s) > 0.02 else ''}"
        )


def judge(mechanism: Mechanism, fit: Fit) -> Quality | str:
    """The quality, or the reason to refuse with what to do about it."""
    fixed, variances = fit.scenery is None, np.diag(fit.covariance)
    counts = fit.on_edges(mechanism) if fixed else fit.on_trails()
    position_m, angle_rad, focal = np.sqrt(
        np.add.reduceat(variances[:7], [0, 3, 6]) + fit.doubt**2 + np.square(LEAST_ERRORS)
    ).tolist()
    quality = Quality(position_m, angle_rad, focal, fit.guess.delay_s, share(counts), fixed)
    met, all_of_them = counts[:, counts[1] > 0.2 * counts[1].mean()]
    shares = met / all_of_them
    best = np.quantile(shares, 0.8) if len(shares) else 0
    if best > 1.25 * MIN_AGREEMENT and (good := np.count_nonzero(shares > best / 2)) < MIN_GOOD_CLIPS * len(shares):
        return (
            f"one pose fits only {good} of {len(shares)} clips, so the camera seems to have been moved between "
            "episodes. Calibrate from episodes of one sitting."
        )
    if quality.agreement < MIN_AGREEMENT:
        return unexplained(fixed, quality.agreement)
    if fixed and counts[0].sum() < MIN_OUTLINE:
        return (
            f"it sees too little of the robot (its outline was found in {counts[0].sum():.0f} places, and "
            f"{MIN_OUTLINE} are needed). Add recordings in which the whole arm moves all over the picture."
        )
    if fixed and (arm := _missed_arm(mechanism, fit)):
        return (
            f"the arm on joint '{arm}' is not where the video shows it, though another is. Check that arm's joints, "
            "and measure its place for the URDF to within 2 cm."
        )
    most_m = MAX_POSITION_M * max(1.0, float(np.linalg.norm(fit.guess.T_link_optical[:3, 3])))
    if not (position_m < most_m and angle_rad < MAX_ANGLE_RAD and focal < MAX_FOCAL):
        remedy = (
            "the arm moves all over the picture, both near to the camera and far from it"
            if fixed
            else "the hand tilts and turns by 30° or more about different axes, over a patterned table"
        )
        return (
            f"the motion fixes it only to {position_m * 1000:.0f} mm, {np.degrees(angle_rad):.1f}° and {focal:.0%} of "
            f"its focal length. Add recordings in which {remedy}."
        )
    return quality


def _missed_arm(mechanism: Mechanism, fit: Fit) -> str | None:
    counts = fit.on_edges(mechanism, by_link=True)
    seen = {arm.mount: counts[:, arm.links] for arm in find_arms(mechanism.robot)}
    shares = {mount: share(own) for mount, own in seen.items() if own[1].sum() > MIN_OUTLINE / 2}
    return next((mount for mount, met in shares.items() if met < 0.6 * max(shares.values())), None)


def unexplained(fixed: bool, agreement: float) -> str:
    if fixed:
        return (
            f"no fixed camera draws the robot where the video shows it (at best {agreement:.0%} of its outline lies on "
            "edges). If the camera rides on the robot, give its `link` in the profile. Otherwise check the URDF and "
            "the joints' order and units, and record the arm moving slowly in full view, with the camera in one place."
        )
    return (
        f"no camera on its link explains how the picture moves (at best {agreement:.0%} of the corners followed stand "
        "still). Check its `link` in the profile and the joints' order and units, and record the hand moving slowly "
        "over a still, patterned scene."
    )
