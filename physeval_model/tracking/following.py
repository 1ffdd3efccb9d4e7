"""Following one part from each group of frames to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree

from physeval_model.geometry.poses import difference, displace, invert
from physeval_model.tracking.alignment import FINE_M, ROUGH_M, aligned
from physeval_model.tracking.glances import Glance
from physeval_model.tracking.surroundings import Surroundings

WATCHED_M, TOUCHED_M, PINCHED_M = 0.03, 0.004, 0.006
"""Gaps between a hand and a part."""
STIRRED_M, STIRRED_FOR = 0.002, 3
MOST_BIAS_M = 0.008
LEAST_VOTES, MOST_REFUTED = 8, 0.3
SEARCH_M, SEARCH_EVERY = 0.3, 3
TUMBLES = np.array([[0, 0, 0], [0, 0, 0.8], [1.57, 0, 0], [0, 1.57, 0], [1.2, 1.2, 0], [1.2, -1.2, 0]])


class Fix(NamedTuple):
    """A part at one time, as measured."""

    T_world_part: Float[np.ndarray, "4 4"]
    seen: bool
    pinched: Bool[np.ndarray, " gripper"]
    """The hands that have a finger at each of its sides."""
    gripped: Bool[np.ndarray, " gripper"]
    """Those whose fingers are also stopped short of their command."""


class Follower:
    def __init__(self, index: int, T_world_part: np.ndarray, grippers: int) -> None:
        self.index, self.fix = index, Fix(T_world_part, True, *np.zeros((2, grippers), bool))
        self.fitted = T_world_part
        """Where its shape best fits the points."""
        self.motion, self._still_for, self._lost_for = np.eye(4), STIRRED_FOR, 0
        self._T_fitted_part = np.eye(4)

    @property
    def stirring(self) -> bool:
        return self._still_for < STIRRED_FOR

    def advance(
        self,
        around: Surroundings,
        glances: Sequence[Glance],
        hand_motions: Float[np.ndarray, "gripper 4 4"],
        stalled: Bool[np.ndarray, " gripper"],
        everyone: Sequence["Follower"],
    ) -> Fix:
        index, likeness, before = self.index, around.likenesses[self.index], self.fitted
        holders, gaps_m = np.flatnonzero(self.fix.pinched), around.hand_gaps(index, before).min(axis=1)
        touching = np.flatnonzero((gaps_m < TOUCHED_M) | self.fix.pinched)
        near = (everyone[i] for i in around.neighbours(index, before[:3, 3], likeness.radius_m + TOUCHED_M))
        motions = [*hand_motions[touching], *(other.motion for other in near if other.stirring)]
        if not motions and not self.stirring and self.fix.seen and self._stays(around, glances, gaps_m):
            return self.fix

        shifts = [np.eye(4)] * len(glances)
        if len(holders):
            # Cameras do not fire together, and what a hand holds moves in between.
            tools = (around.scene.robot.tool_poses(glance.Ts_world_link)[holders[0]] for glance in glances)
            shifts = [around.Ts_world_tool[holders[0]] @ invert(tool) for tool in tools]
        moved = [g._replace(T_world_camera=shift @ g.T_world_camera) for g, shift in zip(glances, shifts, strict=True)]
        guesses = [motion @ before for motion in motions]
        # With nothing to see, the first guess stands.
        guesses.insert(len(guesses) if self.fix.gripped.any() else 0, before)
        if self.stirring and not (self.fix.pinched & stalled).any():
            guesses += [self.motion @ before, around.dropped(index, before)]
        T, confirmed, refuted = self._best(around, glances, shifts, moved, guesses)
        if _refuted(confirmed, refuted) or (confirmed < LEAST_VOTES and self._lost_for):
            self._lost_for += 1
            if self._lost_for % SEARCH_EVERY == 1 and (found := self._search(around, glances)):
                T, confirmed, refuted = found

        pinched = around.hand_gaps(index, T)[:, :2].max(axis=1) < PINCHED_M
        gripped = pinched & stalled
        seen = not _refuted(confirmed, refuted) and (confirmed >= LEAST_VOTES or (gripped.any() and self.fix.seen))
        stirred = np.linalg.norm(T[:3, 3] - before[:3, 3]) > STIRRED_M or pinched.any()
        self._still_for, self._lost_for = 0 if stirred else self._still_for + 1, 0 if seen else self._lost_for
        self.fitted, self.motion, T = T, T @ invert(before), T @ self._T_fitted_part
        self.fix = Fix(T if gripped.any() else around.settled(index, T), bool(seen), pinched, gripped)
        return self.fix

    def _stays(self, around: Surroundings, glances: Sequence[Glance], gaps_m: np.ndarray) -> bool:
        """Nothing touches it. If its fit changes as a wrist's camera comes near, that is the error of its shape."""
        index, likeness, T = self.index, around.likenesses[self.index], self.fitted
        if (gaps_m < WATCHED_M).any():
            shifts = [np.eye(4)] * len(glances)
            evidence = around.evidence(index, glances, shifts, T[:3, 3], likeness.radius_m + MOST_BIAS_M)
            T = aligned(around.scene.fields, index, likeness, evidence, T, FINE_M)[0]
        bias_m = np.linalg.norm(difference(T[None], self.fix.T_world_part[None])[0, :3])
        if _refuted(*likeness.votes(glances, T)):
            return False
        if bias_m < MOST_BIAS_M:
            self.fitted, self._T_fitted_part = T, invert(T) @ self.fix.T_world_part
        return True

    def _best(
        self,
        around: Surroundings,
        glances: Sequence[Glance],
        shifts: Sequence[np.ndarray],
        moved: Sequence[Glance],
        guesses: Sequence[np.ndarray],
    ) -> tuple[np.ndarray, int, int]:
        """The pose, with its votes for and against."""
        likeness, centres = around.likenesses[self.index], np.array(guesses)[:, :3, 3]
        centre = (centres.min(axis=0) + centres.max(axis=0)) / 2
        radius_m = likeness.radius_m + np.linalg.norm(centres - centre, axis=1).max() + ROUGH_M[0]
        model = (
            around.scene.fields,
            self.index,
            likeness,
            around.evidence(self.index, glances, shifts, centre, radius_m),
        )
        distinct = [T for i, T in enumerate(guesses) if all(np.abs(T - U).max() > STIRRED_M for U in guesses[:i])]
        fits = [aligned(*model, guess, ROUGH_M) for guess in distinct]
        # An earlier guess is likelier, and a later one has to be clearly better.
        best = max(range(len(fits)), key=lambda i: (fits[i][1] + 1e5) * 0.97**i)
        T = aligned(*model, fits[best][0], FINE_M)[0]
        return T, *likeness.votes(moved, T)

    def _search(self, around: Surroundings, glances: Sequence[Glance]) -> tuple[np.ndarray, int, int] | None:
        """At the densest heap of unexplained points in its colours."""
        likeness, shifts = around.likenesses[self.index], [np.eye(4)] * len(glances)
        points, weights = around.evidence(self.index, glances, shifts, self.fitted[:3, 3], SEARCH_M)
        if not len(points):
            return None
        heaps = KDTree(points).query_ball_point(points[np.argsort(-weights)[:600:10]], likeness.radius_m)
        heap = max(heaps, key=lambda members: weights[members].sum())
        T = around.scene.Ts_world_part[self.index].copy()
        T[:3, 3] = np.average(points[heap], axis=0, weights=weights[heap])
        guesses = [around.dropped(self.index, U) for U in displace(T, np.pad(TUMBLES, ((0, 0), (3, 0))))]
        T, confirmed, refuted = self._best(around, glances, shifts, glances, guesses)
        return (
            (T, confirmed, refuted) if confirmed >= 2 * LEAST_VOTES and not _refuted(confirmed, 2 * refuted) else None
        )


def _refuted(confirmed: int, refuted: int) -> bool:
    return refuted >= LEAST_VOTES and refuted > MOST_REFUTED * (confirmed + refuted)
