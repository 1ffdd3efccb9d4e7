"""Refusing a mapping that the pictures contradict. Each test stays silent unless it has seen enough."""

from collections.abc import Mapping
from itertools import permutations
from pathlib import Path

import numpy as np

from physeval_model.importing.limit_check import Contradiction
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Reading
from physeval_model.importing.sign_check import check_signs, swapped_arms
from physeval_model.importing.watching import BRISK_RAD_S, Speeds, Watch, camera_speeds, watch
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.robot.robot import Robot

WATCHED_S = 40
LAGS_S = np.linspace(-2, 2, 161)
USUAL_LAG_S = 0.2
LEAST_INTERVALS, LEAST_BRISK = 20, 6
STILL_SHARE, MOVING_SHARE, SWEEPING_SHARE = 0.1, 0.4, 0.5
GOOD_FIT, CLOSE_FIT = 0.6, 0.8
"""Correlations of the pictures' motion with the joints' speed."""


def check_motion(robot: Robot, reading: Reading, footage: Path, overrides: Overrides) -> bool:
    """Whether the pictures bear the joints out. If they neither do nor contradict them, False."""
    moved = np.abs(reading.joints - reading.joints[0]).max(axis=1) > 0.02
    first = max(int(moved.argmax() - 2 / robot.period_s), 0)
    joints = reading.joints[first : first + round(WATCHED_S / robot.period_s)]
    if not moved.any() or len(joints) * robot.period_s < 1:
        return False
    speeds = camera_speeds(robot, joints, first, list(filmed_cameras(footage)))
    watches = {camera: watch(footage, camera, speeds[camera]) for camera in speeds}
    watches = {camera: seen for camera, seen in watches.items() if np.isfinite(seen.shares).sum() >= LEAST_BRISK}
    fits = {camera: _fits(watches[camera], speeds[camera]) for camera in watches}
    agreeing = [camera for camera in watches if _best(fits[camera], on_time=True) >= GOOD_FIT]
    for one, other in permutations(watches, 2):
        if speeds[one].carried and _are_swapped(one, other, watches, speeds):
            raise Contradiction(_swap_remedy(robot, reading, one, other, speeds[other].carried))
    # A wrist camera is the better witness: all of its picture moves.
    witnesses = [camera for camera in watches if speeds[camera].carried and fits[camera].any()] or list(watches)
    _check_lags({camera: fits[camera] for camera in witnesses}, overrides)
    for camera in (name for name in watches if speeds[name].carried):
        if fault := _disagreement(watches[camera], speeds[camera]):
            swap = f" For swapped arms: --joints {order}." if (order := _swapped_order(robot, reading)) else ""
            raise Contradiction(
                f"The picture of {camera} {fault}. "
                f"Check the cameras (--camera), the timing (--delay) and the order (--joints).{swap}"
            )
    check_signs(robot, reading, {camera: watches[camera].pairs for camera in watches if camera in robot.cameras})
    return bool(witnesses) and set(witnesses) <= set(agreeing)


def _fits(seen: Watch, speeds: Speeds) -> np.ndarray:
    """For each lag. 0 where too little overlaps, or the speed hardly varies."""
    expected = speeds.at(seen.stamps_s - LAGS_S[:, None])
    # Once a camera itself moves at all briskly, nearly every edge does.
    expected = expected / (expected + BRISK_RAD_S) if speeds.carried else np.sqrt(expected)
    shares = seen.shares if speeds.carried else np.sqrt(seen.shares)
    known, fits = np.isfinite(expected + shares), np.zeros(len(LAGS_S))
    enough = known.sum(axis=1) >= max(LEAST_INTERVALS, 0.7 * len(seen.stamps_s))
    if enough.any() and speeds.brisk(seen.stamps_s).sum() >= LEAST_BRISK:
        both = np.where(known, np.broadcast_arrays(expected, shares), np.nan)[:, enough]
        means, spreads = np.nanmean(both, axis=-1), np.nanstd(both, axis=-1)
        varied = (spreads[0] > 0.1 * means[0]) & (spreads[1] > 0.02)
        fits[enough] = (
            varied * (np.nanmean(both.prod(axis=0), axis=-1) - means.prod(axis=0)) / (spreads.prod(axis=0) + 1e-9)
        )
    return fits


def _best(fits: np.ndarray, on_time: bool) -> float:
    return fits[(np.abs(LAGS_S) <= USUAL_LAG_S + 1e-6) == on_time].max()


def _check_lags(fits: Mapping[str, np.ndarray], overrides: Overrides) -> None:
    lags_s = {}
    for camera, fit in fits.items():
        best, at_once = fit.max(), fit[np.abs(LAGS_S) <= USUAL_LAG_S / 2 + 1e-6]
        if best >= CLOSE_FIT and best > _best(fit, on_time=True) and at_once.all() and best - at_once.max() > 0.1:
            lags_s[camera] = LAGS_S[fit.argmax()]
    if lags_s:
        camera, lag_s = next(iter(lags_s.items()))
        total_s = lag_s + overrides.delay_s(camera)
        raise Contradiction(
            f"The picture of {camera} moves {abs(lag_s):.2f} s {'after' if lag_s > 0 else 'before'} the joints do. "
            f"Try --delay={total_s:.2f}, or for that camera alone --delay {camera}={total_s:.2f}."
        )


def _are_swapped(one: str, other: str, watches: Mapping[str, Watch], speeds: Mapping[str, Speeds]) -> bool:
    """The arm carries `one`. Either its picture stands while the other's moves, or each follows the other's speed."""
    stamps_s = watches[one].stamps_s
    shares = np.stack([watches[one].shares, np.interp(stamps_s, watches[other].stamps_s, watches[other].shares)])
    telling = speeds[one].brisk(stamps_s) & speeds[other].resting(stamps_s) & np.isfinite(shares).all(axis=0)
    if telling.sum() >= LEAST_BRISK:
        own, others = np.median(shares[:, telling], axis=1)
        return own < others / 2 and others > MOVING_SHARE
    if not speeds[other].carried:
        return False
    fits = np.array([[_best(_fits(watches[a], speeds[b]), on_time=True) for b in (one, other)] for a in (one, other)])
    return min(fits[0, 1], fits[1, 0]) >= CLOSE_FIT and 0 not in fits and fits.diagonal().max() < GOOD_FIT


def _swap_remedy(robot: Robot, reading: Reading, one: str, other: str, both_carried: bool) -> str:
    remedy = f"Try --camera {one}={reading.cameras[other]},{other}={reading.cameras[one]}"
    if both_carried and (order := _swapped_order(robot, reading)):
        remedy = f"If the arms are swapped, try --joints {order}. If the cameras are, t{remedy[1:]}"
    return f"When the joints move camera {one}, it is the picture of {other} that moves. {remedy}."


def _swapped_order(robot: Robot, reading: Reading) -> str:
    swap = swapped_arms(robot)
    return ",".join(swap.get(name, name) for name in reading.order) if swap else ""


def _disagreement(seen: Watch, speeds: Speeds) -> str:
    """A wrist camera's picture moves when, and only when, its arm does."""
    # The most of three, since a slow camera's frames may be repeated.
    shares = np.max([np.roll(seen.shares, shift) for shift in (-1, 0, 1)], axis=0)
    still = shares[speeds.brisk(seen.stamps_s) & np.isfinite(shares)] < STILL_SHARE
    if still.sum() >= max(LEAST_BRISK, 0.4 * len(still)):
        return f"stands still for {still.mean():.0%} of the time in which the joints move that camera"
    # Stricter, since the other arm may fill the view. A picture that is never still may be mere noise.
    moving = seen.shares[speeds.resting(seen.stamps_s)] > SWEEPING_SHARE
    if moving.sum() >= max(LEAST_INTERVALS, 0.5 * len(moving)) and (seen.shares < STILL_SHARE).any():
        return f"moves as a whole for {moving.mean():.0%} of the time in which the joints hold that camera still"
    return ""
