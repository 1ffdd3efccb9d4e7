"""Refusing a mapping that the pictures contradict. Each test stays silent unless it has seen enough."""

from collections.abc import Mapping
from itertools import permutations
from pathlib import Path

import numpy as np

from physeval_model.importing.limit_check import Contradiction
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Reading
from physeval_model.importing.sign_check import check_signs, swapped_arms
from physeval_model.importing.watching import Speeds, Watch, camera_speeds, watch
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.robot.robot import Robot

WATCHED_S = 40
LAGS_S = np.linspace(-2, 2, 161)
USUAL_LAG_S = 0.2
LEAST_INTERVALS, LEAST_BRISK = 20, 6
STILL_SHARE, MOVING_SHARE = 0.1, 0.4
GOOD_FIT, CLOSE_FIT = 0.6, 0.8
"""Correlations of the pictures' change with the joints' speed."""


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
        _check_it_moves(camera, watches[camera], speeds[camera])
    check_signs(robot, reading, {camera: watches[camera].pairs for camera in watches if camera in robot.cameras})
    return bool(witnesses) and set(witnesses) <= set(agreeing)


def _fits(seen: Watch, speeds: Speeds) -> np.ndarray:
    """For each lag. 0 where too little overlaps, or the speed hardly varies."""
    expected = np.sqrt(speeds.at(seen.stamps_s - LAGS_S[:, None]))
    known, fits = np.isfinite(expected), np.zeros(len(LAGS_S))
    enough = known.sum(axis=1) >= max(LEAST_INTERVALS, 0.7 * len(seen.stamps_s))
    if enough.any() and speeds.brisk(seen.stamps_s).sum() >= LEAST_BRISK:
        both = np.stack([expected, np.where(known, np.sqrt(seen.changes), np.nan)])[:, enough]
        means, spreads = np.nanmean(both, axis=-1), np.nanstd(both, axis=-1)
        varied = (spreads[0] > 0.2 * means[0]) & (spreads[1] > 0.05)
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
    if both_carried and (swap := swapped_arms(robot)):
        order = ",".join(swap.get(name, name) for name in reading.order)
        remedy = f"If the arms are swapped, try --joints {order}. If the cameras are, t{remedy[1:]}"
    return f"When the joints move camera {one}, it is the picture of {other} that moves. {remedy}."


def _check_it_moves(camera: str, seen: Watch, speeds: Speeds) -> None:
    # The most of three, since a slow camera's frames may be repeated.
    shares = np.max([np.roll(seen.shares, shift) for shift in (-1, 0, 1)], axis=0)
    shares = shares[speeds.brisk(seen.stamps_s) & np.isfinite(shares)]
    if (still := int((shares < STILL_SHARE).sum())) >= max(LEAST_BRISK, 0.4 * len(shares)):
        raise Contradiction(
            f"The picture of {camera} stands still for {still / len(shares):.0%} of the time in which the joints move "
            "that camera. Check the cameras (--camera), the order (--joints) and the timing (--delay)."
        )
