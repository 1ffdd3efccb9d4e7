"""Refining all cameras, joint offsets and arms together, by Gauss-Newton steps.

Neighbouring pixels share their errors: a mesh is a little wrong, depth is warped, a frame is late. So each set of
matches may be displaced as a whole, by an amount that is learned from how well the sets agree. A thousand pixels then
count for little more than a hundred, and the uncertainties mean something.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.calibration.matches import Matches, Overlap, overlap, robot_matches
from physeval_model.calibration.outline import outline_matches
from physeval_model.calibration.priors import prior_sigmas, shown_by_data, solve
from physeval_model.calibration.rig import Rig, from_point, is_fixed
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.poses import invert

COARSE = (6, 0.012), (3, 0.012), (2, 0.008), (1.5, 0.006), (1, 0.003), (1, 0.003)
FINE = (2, 0.006), (1.5, 0.003), (1, 0.003)
"""For each stage, how many times the depth's noise a match may be off, and the width of a pixel of texture."""
MOST_REPEATS, SETTLED = 6, 1.0
"""A coarse stage is repeated until a step moves most sets by less than this much of their expected displacement."""
OUTLINE_SLACK = 2
KINDS = ROBOT, OUTLINE, SHAPE, TEXTURE = range(4)


class _Set(NamedTuple):
    """The normal equations of one set of matches, for a motion in units of the set's expected displacement."""

    kind: int
    likeness: tuple[object, ...]
    """Sets that show the same thing in the same place have the same errors, and count as one."""
    H: Float[np.ndarray, "6 6"]
    b: Float[np.ndarray, " 6"]
    twists: Float[np.ndarray, "6 parameter"]


@dataclass(frozen=True, eq=False)
class Refined:
    rig: Rig
    sigmas: Float[np.ndarray, " parameter"]
    """Standard errors, with all corrections unknown."""
    held_sigmas: Float[np.ndarray, " parameter"]
    """The same, against the robot as corrected: what was left at 0 is taken to be 0."""
    overlaps: dict[tuple[Shot, Shot], Overlap]


def refine(rig: Rig, shots: Sequence[Shot]) -> Refined:
    """First with every correction free, and then with only those that the data shows."""
    pairs, spreads, sought = _pairs(rig, shots), np.ones(len(KINDS)), prior_sigmas(rig) > 0
    free, moments = sought, len({shot.moment for shot in shots})
    for stage, (slack, pixel_m) in enumerate((*COARSE, *FINE), 1):
        for _ in range(MOST_REPEATS if stage < len(COARSE) else 1):
            sets, overlaps = _gather(rig, shots, pairs, slack, pixel_m)
            H, b, spreads = _normal_equations(sets, np.maximum(spreads, slack), rig.size)
            if stage == len(COARSE):
                # Cameras that are better than expected show smaller corrections.
                variance = np.clip(spreads[[ROBOT, OUTLINE]].max(), 0.5, 1) ** 2
                free = shown_by_data(rig, H / variance, b / variance, moments)
            rig = rig.moved(step := solve(rig, H, b, free)[0])
            if not sets or np.quantile([abs(one.twists @ step).max() for one in sets], 0.9) < SETTLED * slack:
                break
    of_all, of_free = (np.sqrt(np.diag(solve(rig, H, b, chosen)[1])) for chosen in (sought, free))
    return Refined(rig, of_all, of_free, overlaps)


def _pairs(rig: Rig, shots: Sequence[Shot]) -> list[tuple[int, int]]:
    """Shots that may show the same things. The first of a pair is the nearer to them, and so has the better depth."""
    pairs = [(a, b) for a, b in combinations(range(len(shots)), 2) if shots[a].moment == shots[b].moment]
    if not any(is_fixed(rig.robot, name) for name in rig.Ts_link_optical):
        for name in rig.Ts_link_optical:
            pairs += pairwise(index for index, shot in enumerate(shots) if shot.name == name)
    return [(a, b) if shots[a].distance_m < shots[b].distance_m else (b, a) for a, b in pairs]


def _gather(
    rig: Rig, shots: Sequence[Shot], pairs: Sequence[tuple[int, int]], slack: float, pixel_m: float
) -> tuple[list[_Set], dict[tuple[Shot, Shot], Overlap]]:
    Ts_world_link = rig.link_poses(np.array([shot.joints for shot in shots]))
    sets, overlaps, Ts, twists, masks = [], {}, [], [], []
    for shot, Ts_link, link_twists in zip(shots, Ts_world_link, rig.link_twists(Ts_world_link), strict=True):
        Ts.append(rig.camera_pose(shot.name, Ts_link))
        twists.append(rig.camera_twists(shot.name, Ts_link, link_twists))
        by_link, mask = robot_matches(rig.robot, shot, Ts[-1], Ts_link, slack)
        outlines = outline_matches(rig.robot, shot, Ts[-1], Ts_link, slack) if slack <= OUTLINE_SLACK else {}
        # What is left of a real camera's error is mostly in patches as large as a link.
        warp_m = float(np.median(abs(np.concatenate([[0], *(own.errors for own in by_link.values())])))) / slack
        for kind, links, least_m in (ROBOT, by_link, warp_m), (OUTLINE, outlines, 0):
            for link, matches in links.items():
                sets.append(_set(kind, (shot.name, link), matches, Ts[-1], link_twists[link] - twists[-1], least_m))
        masks.append(mask)
    for a, b in pairs:
        if found := overlap(shots[a], shots[b], invert(Ts[b]) @ Ts[a], (masks[a], masks[b]), pixel_m, slack):
            overlaps[shots[a], shots[b]] = found
            for kind, shared in (SHAPE, found.shape), (TEXTURE, found.texture):
                if shared is not None:
                    sets.append(_set(kind, (shots[a].name, shots[b].name), shared, Ts[b], twists[a] - twists[b]))
    return sets, overlaps


def _set(
    kind: int,
    who: tuple[object, ...],
    matches: Matches,
    T_world_camera: np.ndarray,
    twists: np.ndarray,
    least_m: float = 0,
) -> _Set:
    middle = matches.points.mean(axis=0)
    arms = matches.points - middle
    shift_m = max(0.0002 + 0.0008 * middle[2], least_m)
    units = np.repeat([shift_m, shift_m / max(np.sqrt(np.mean(arms * arms) * 3), 0.02)], 3)
    J = np.hstack([matches.directions, np.cross(arms, matches.directions)]) * units
    weighted, (rotation, position) = J.T * matches.weights, (T_world_camera[:3, :3], T_world_camera[:3, 3])
    twists = (rotation.T @ (from_point(-rotation @ middle - position) @ twists).reshape(2, 3, -1)).reshape(6, -1)
    likeness = (kind, *who, *np.round(middle / 0.04).tolist())
    return _Set(kind, likeness, weighted @ J, -weighted @ matches.errors, twists / units[:, None])


def _normal_equations(sets: Sequence[_Set], spreads: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """With each set's own displacement marginalised. Also how far the sets of each kind are displaced."""
    if not sets:
        return np.zeros((size, size)), np.zeros(size), spreads
    kinds, likenesses, H, b, twists = zip(*sets, strict=True)
    counts = Counter[object](likenesses)
    variances, shares = spreads[list(kinds)] ** 2, np.array([1 / counts[likeness] for likeness in likenesses])
    softening = np.linalg.inv(np.eye(6) + np.array(H) * variances[:, None, None])
    soft_H, soft_b = softening @ np.array(H), np.einsum("nij,nj->ni", softening, np.array(b))
    squares, freedoms = variances * (soft_b**2).sum(axis=1), 6 - np.trace(softening, axis1=1, axis2=2)
    # Student's weights: a set that is far from all others is of a thing that moved, or that hides a link.
    weights = shares * np.minimum((4 + freedoms) / (4 + squares), 1)
    found, expected = (np.bincount(kinds, terms, len(KINDS)) + 1 for terms in (weights * squares, shares * freedoms))
    S = np.array(twists)
    weighted = (S * weights[:, None, None]).reshape(-1, size).T
    return weighted @ (soft_H @ S).reshape(-1, size), weighted @ soft_b.ravel(), spreads * np.sqrt(found / expected)
