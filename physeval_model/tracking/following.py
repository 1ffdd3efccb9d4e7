"""Following one part from each group of frames to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree

from physeval_model.geometry.poses import displace, invert, transform
from physeval_model.tracking.alignment import FINE_M, ROUGH_M, aligned
from physeval_model.tracking.glances import Glance
from physeval_model.tracking.surroundings import Surroundings

WATCHED_M, TOUCHED_M, GRIPPED_M = 0.04, 0.004, 0.012
"""Gaps between a part and what moves."""
STIRRED_M, STIRRED_FOR = 0.002, 3
LEAST_VOTES, MISFIT_SHARE, GONE_SHARE = 8, 0.5, 0.85
"""A pose is wrong with this share of the votes against it. A part that nothing has touched needs the larger one."""
AS_GOOD = 0.93
"""A part at rest stays there while that explains this share of what the best pose does."""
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


class Found(NamedTuple):
    T_world_part: Float[np.ndarray, "4 4"]
    confirmed: int
    refuted: int

    def wrong(self, share: float = MISFIT_SHARE) -> bool:
        return self.refuted >= LEAST_VOTES and self.refuted > share * (self.confirmed + self.refuted)


class Follower:
    def __init__(self, index: int, T_world_part: np.ndarray, grippers: int) -> None:
        self.index, self.fix = index, Fix(T_world_part, True, *np.zeros((2, grippers), bool))
        self.fitted = T_world_part
        """Where its shape best fits the points. The fix is this, settled on its support."""
        self.motion, self._still_for, self._lost_for, self._lessons = np.eye(4), STIRRED_FOR, 0, 0
        self._touched = self.fix.pinched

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
        gaps_m = around.hand_gaps(index, before).min(axis=1)
        reach_m = likeness.radius_m + WATCHED_M
        moving = [i for i in around.neighbours(index, before[:3, 3], reach_m) if everyone[i].stirring]
        touching = gaps_m < np.where(stalled, GRIPPED_M, TOUCHED_M)
        motions, self._touched = [*hand_motions[touching | self._touched | self.fix.pinched]], touching
        motions += [everyone[i].motion for i in moving if around.part_gap(index, i) < TOUCHED_M]
        calm = not motions and not self.stirring and self.fix.seen
        if calm and not Found(before, *likeness.votes(glances, before, likeness.relief.rebuilt)).wrong(GONE_SHARE):
            if moving or (gaps_m < WATCHED_M).any() or self._lessons < STIRRED_FOR:
                self._learn(around, glances)
            return self.fix

        # With nothing to see, the first guess stands.
        guesses = [motion @ before for motion in motions]
        guesses.insert(len(guesses) if self.fix.gripped.any() else 0, before)
        if self.stirring and not (self.fix.pinched & stalled).any():
            guesses += [self.motion @ before, around.dropped(index, before)]
        found = self._best(around, glances, guesses, self.fix.pinched)
        if found.wrong() or (found.confirmed < LEAST_VOTES and self._lost_for):
            self._lost_for += 1
            found = (self._lost_for % SEARCH_EVERY == 1 and self._search(around, glances)) or found
            if found.wrong():
                found = found._replace(T_world_part=guesses[0])

        T = found.T_world_part
        # The second nearest of two fingers and the palm, since a hand with one finger grips against its palm.
        further_m = np.sort(around.hand_gaps(index, T))[:, 1]
        gripped = stalled & (further_m < GRIPPED_M)
        pinched = gripped | (further_m < TOUCHED_M)
        seen = not found.wrong() and (found.confirmed >= LEAST_VOTES or (gripped.any() and self.fix.seen))
        stirred = (seen and np.linalg.norm(T[:3, 3] - before[:3, 3]) > STIRRED_M) or pinched.any()
        self._still_for, self._lost_for = 0 if stirred else self._still_for + 1, 0 if seen else self._lost_for
        self.fitted, self.motion = T, T @ invert(before)
        placed = self.fix.T_world_part if T is before else T if gripped.any() else around.settled(index, T)
        self.fix = Fix(placed, bool(seen), pinched, gripped)
        return self.fix

    def _learn(self, around: Surroundings, glances: Sequence[Glance]) -> None:
        likeness, shifts = around.likenesses[self.index], [np.eye(4)] * len(glances)
        points, weights = around.evidence(
            self.index, glances, shifts, self.fitted[:3, 3], likeness.radius_m + TOUCHED_M
        )
        likeness.relief.learn(transform(invert(self.fitted), points), weights)
        self._lessons += 1

    def _best(
        self, around: Surroundings, glances: Sequence[Glance], guesses: Sequence[np.ndarray], holders: np.ndarray
    ) -> Found:
        shifts = [np.eye(4)] * len(glances)
        if holders.any():
            # Cameras do not fire together, and what a hand holds moves in between.
            tools = around.scene.robot.tool_poses(np.array([glance.Ts_world_link for glance in glances]))
            shifts = list(around.Ts_world_tool[holders.argmax()] @ invert(tools[:, holders.argmax()]))
        likeness, centres = around.likenesses[self.index], np.array(guesses)[:, :3, 3]
        centre = (centres.min(axis=0) + centres.max(axis=0)) / 2
        radius_m = likeness.radius_m + np.linalg.norm(centres - centre, axis=1).max() + ROUGH_M[0]
        evidence = around.evidence(self.index, glances, shifts, centre, radius_m)
        distinct = [T for i, T in enumerate(guesses) if all(np.abs(T - U).max() > STIRRED_M for U in guesses[:i])]
        fits = [aligned(likeness, evidence, guess, ROUGH_M) for guess in distinct]
        # An earlier guess is likelier, and a later one has to be clearly better.
        best = max(range(len(fits)), key=lambda i: (fits[i][1] + 1e5) * 0.97**i)
        T, explained = aligned(likeness, evidence, fits[best][0], FINE_M)
        if not self.stirring and aligned(likeness, evidence, self.fitted, FINE_M[-1:])[1] > AS_GOOD * explained:
            T = self.fitted
        moved = [g._replace(T_world_camera=shift @ g.T_world_camera) for g, shift in zip(glances, shifts, strict=True)]
        return Found(T, *likeness.votes(moved, T, likeness.relief.corrected))

    def _search(self, around: Surroundings, glances: Sequence[Glance]) -> Found | None:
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
        found = self._best(around, glances, guesses, np.zeros(1, bool))
        lies = np.abs(around.dropped(self.index, found.T_world_part) - found.T_world_part).max() < 2 * TOUCHED_M
        return found if lies and found.confirmed >= 2 * LEAST_VOTES and not found.wrong(MISFIT_SHARE / 2) else None
