"""Cutting a part's noisy fixes into spells in which it is exactly still, exactly rigid in a hand, or free."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import difference, displace, invert, pose
from physeval_model.tracking.following import Fix
from physeval_model.tracking.likeness import Likeness

STILL, FREE = 0, -1
"""A spell's frame: the world's, none, or else 1 + a gripper's index."""
NOISE_M = 0.001
GRIPPED_WEIGHT, UNSEEN_WEIGHT = 0.25, 0.02
"""Fingers hide much of what they hold, and it moves fast."""
SPELL_COST, FREE_COST, UNHELD_COST = 12.0, 7.0, 4.0
"""In squares of that noise: for a new spell, for a free fix, and for one that is still although it is gripped."""
LONGEST_SPELL = 600
SAME_M = 0.0025
"""A part that seems to move by less than this as it is gripped has not moved."""


class Spell(NamedTuple):
    first: int
    end: int
    frame: int


def smoothed(
    likeness: Likeness,
    fixes: Sequence[Fix],
    fix_stamps_s: Float[np.ndarray, " fix"],
    fix_frames: Float[np.ndarray, "fix frame 4 4"],
    holding: Bool[np.ndarray, "fix gripper"],
    stamps_s: Float[np.ndarray, " moment"],
    frames: Float[np.ndarray, "moment frame 4 4"],
) -> tuple[Float[np.ndarray, "moment 4 4"], Bool[np.ndarray, " moment"]]:
    """The pose at each moment, and whether it was seen. Frames are the world's and the tools'. Fix 0 is the start."""
    Ts, seen, _, gripped = map(np.array, zip(*fixes, strict=True))
    local = invert(fix_frames) @ Ts[:, None]
    # A can that spins about its own axis looks the same, and so do the other two axes' tips.
    telling = likeness.telling_turns
    levers_m = min(likeness.radius_m, 0.06) / 3 * (np.roll(telling, 1) & np.roll(telling, 2))
    marks = (local[..., :3, :] * np.append(levers_m, 1)).reshape(*local.shape[:2], -1) / NOISE_M
    weights = np.select([~seen, gripped.any(axis=1)], [UNSEEN_WEIGHT, GRIPPED_WEIGHT], 1)
    costs = np.column_stack([UNHELD_COST * gripped.any(axis=1), np.where(holding, 0, 1e6)])

    frame_of, held, spell_of = np.zeros(len(Ts), int), Ts.copy(), np.arange(len(Ts))
    for first, end, frame in _spells(marks, weights[:, None], costs):
        if frame == FREE:
            continue
        own = first + np.flatnonzero(seen[first:end])
        T = Ts[0] if first == 0 and frame == STILL else _mean(local[own if len(own) else [first], frame])
        if first and frame_of[first - 1] == STILL and (frame != STILL or spell_of[first - 1] < first - 1):
            between = slice(*np.searchsorted(stamps_s, fix_stamps_s[first - 1 : first + 1]) + np.array([0, 1]))
            unmoved = invert(frames[between, frame]) @ held[first - 1]
            gaps_m = np.linalg.norm((unmoved - T)[:, :3] * np.append(levers_m, 1), axis=(1, 2))
            T = unmoved[gaps_m.argmin()] if gaps_m.min(initial=np.inf) < SAME_M else T
        frame_of[first:end], held[first:end], spell_of[first:end] = frame, T, first
        if len(own):
            seen[own[0] : own[-1]] = True

    place = np.interp(stamps_s, fix_stamps_s, np.arange(len(Ts)))
    before, after, moments = np.floor(place).astype(int), np.ceil(place).astype(int), np.arange(len(stamps_s))
    early, late = (frames[moments, frame_of[fix]] @ held[fix] for fix in (before, after))
    blended = displace(early, (place - before)[:, None] * difference(late, early))
    return np.where((early == late).all(axis=(1, 2), keepdims=True), early, blended), seen[before] & seen[after]


def _spells(marks: Float[np.ndarray, "fix frame mark"], weights: np.ndarray, costs: np.ndarray) -> list[Spell]:
    """The cheapest cut, by dynamic programming. A spell costs its marks' squared distances from their mean."""
    marks = marks - marks[0]
    columns = weights, weights[..., None] * marks, weights * np.square(marks).sum(axis=-1) + costs
    counts, sums, squares = (np.cumsum(np.insert(column, 0, 0, axis=0), axis=0) for column in columns)
    least, last = np.zeros(len(marks) + 1), [Spell(0, 0, FREE)]
    for end in range(1, len(marks) + 1):
        firsts = slice(max(0, end - LONGEST_SPELL), end)
        explained = np.square(sums[end] - sums[firsts]).sum(axis=-1) / (counts[end] - counts[firsts])
        totals = least[firsts, None] + SPELL_COST + squares[end] - squares[firsts] - explained
        first, frame = np.unravel_index(totals.argmin(), totals.shape)
        options = (
            (totals[first, frame], Spell(firsts.start + int(first), end, int(frame))),
            (least[end - 1] + FREE_COST, Spell(end - 1, end, FREE)),
        )
        least[end], spell = min(options)
        last.append(spell)
    spells = [last[-1]]
    while spells[-1].first:
        spells.append(last[spells[-1].first])
    return spells[::-1]


def _mean(Ts: Float[np.ndarray, "fix 4 4"]) -> Float[np.ndarray, "4 4"]:
    return pose(Rotation.from_matrix(Ts[:, :3, :3]).mean().as_matrix(), Ts[:, :3, 3].mean(axis=0))
