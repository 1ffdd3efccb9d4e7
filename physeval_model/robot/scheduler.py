"""Turns commands, which come when they please, into one row of targets per camera period.

Time here is counted in steps since the reset. Each joint has a track, a line through the targets that
are queued for it, and step n takes the track's value at time n. A world that is slower than its policy
therefore plays commands late, but plays them all, and at their own pace.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.robot.command import MAX_POINTS, Command
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk

MAX_QUEUED_S = 600.0
MAX_QUEUED_POINTS = 2 * MAX_POINTS
"""Of one joint. Points may be a nanosecond apart, so the queue's time alone does not bound its size."""
MAX_LAG_S = 30.0
MAX_PAUSE_S = 1.0
"""How much of a pause between commands a world that lags still plays: enough for a gripper to close."""
JITTER_STEPS = 3
"""A command this early is taken to follow the one before it."""
BURST_STEPS = 0.5
"""Chunks this close together are one plan in pieces; no policy replans so fast."""
MIN_PACE = 0.8


@dataclass(frozen=True, eq=False)
class _Track:
    times: Float[np.ndarray, " knot"]
    targets: Float[np.ndarray, " knot"]
    last_arrival_s: float = -math.inf
    last_length: float = 1.0
    last_was_chunk: bool = False
    pace: float = 1.0
    """The running mean of the time between commands over their length. Well under 1, they are meant to overlap."""

    def kept(self, step: int, begin: float) -> slice:
        """The knots that shape it from `step` until a new command begins."""
        first, stop = np.searchsorted(self.times, (step, begin)).tolist()
        return slice(max(first - 1, 0), stop)


@dataclass(frozen=True, eq=False)
class Span:
    """Where a command lies on the tracks, in steps since the reset."""

    joints: list[int]
    begin: float
    due: Float[np.ndarray, " point"]
    final: Float[np.ndarray, " used"]
    """Its last point, within the limits."""


class Scheduler:
    """One episode's queue. It is not thread-safe. `now_s` is the sender's clock, and may have any origin."""

    def __init__(self, robot: Robot, stride: int, joints: Float[np.ndarray, " joint"]) -> None:
        self._robot, self._stride = robot, stride
        self._tracks = [_Track(np.zeros(1), np.array([position], float)) for position in joints]
        self.steps = 0
        """How many rows have been taken."""
        self._taken_s = math.inf
        self._sender_time, self._sender_s, self._sender_steps = 0.0, -math.inf, 0

    @property
    def lag_s(self) -> float:
        """How long the newest command must wait, beyond the coming stride, because the world is slow."""
        return max(self._sender_time - self.steps - self._stride, 0) * self._robot.period_s

    @property
    def queued_s(self) -> float:
        """How long until every joint holds."""
        return max(self.last_step - self.steps, 0) * self._robot.period_s

    @property
    def last_step(self) -> float:
        """When the last target is due."""
        return self._end(self._tracks)

    def submit(self, command: Command, now_s: float) -> Span:
        """Queue a command in place of what was queued for its joints, or refuse it and change nothing."""
        robot = self._robot
        joints = robot.joint_indices(command.joint_names, "It")
        tracks = [self._tracks[joint] for joint in joints]
        times = self._in_steps(command)
        gaps = [(now_s - track.last_arrival_s) / robot.period_s for track in tracks]
        paces = [
            0.9 * track.pace + 0.1 * min(gap, track.last_length + JITTER_STEPS) / track.last_length
            for track, gap in zip(tracks, gaps, strict=True)
        ]
        arrival, end = self._arrival(now_s, times[-1]), self._end(tracks)
        if (delay := command.delay_s / robot.period_s) >= 1:
            begin = end if abs(arrival + delay - end) <= self._stride + 1 else round(arrival + delay)
        else:
            in_burst = command.is_chunk and max(gaps) < BURST_STEPS and all(t.last_was_chunk for t in tracks)
            in_turn = min(paces) >= MIN_PACE and end - arrival <= JITTER_STEPS
            begin = max(math.floor(arrival), end if in_burst or in_turn else 0)
        kept = [track.kept(self.steps, begin) for track in tracks]
        self._check_room(arrival, begin + times[-1], max(part.stop - part.start for part in kept) + len(times))

        positions = np.clip(command.positions, robot.lower[joints], robot.upper[joints])
        # Rounded, so that rows a camera period apart land on whole steps.
        due = np.round(begin + times, 9)
        for joint, track, part, targets, pace in zip(joints, tracks, kept, positions.T, paces, strict=True):
            self._tracks[joint] = _Track(
                np.concatenate([track.times[part], [begin], due]),
                np.concatenate([track.targets[part], [np.interp(begin, track.times, track.targets)], targets]),
                now_s,
                times[-1],
                command.is_chunk,
                pace,
            )
        self._sender_time, self._sender_s, self._sender_steps = arrival, now_s, self.steps
        return Span(joints, begin, due, positions[-1])

    def hold(self, joints: Sequence[int], positions: Float[np.ndarray, " joint"]) -> None:
        """Drop all that is queued for these joints, and stop them at their entries in `positions`."""
        for joint in joints:
            self._tracks[joint] = _Track(np.array([float(self.steps)]), positions[[joint]])

    def take(self, now_s: float) -> Chunk:
        """The targets of the next stride. A joint with nothing queued holds its last target."""
        times = self.steps + np.arange(1.0, self._stride + 1)
        self.steps += self._stride
        self._taken_s = now_s
        return np.column_stack([np.interp(times, track.times, track.targets) for track in self._tracks])

    def _in_steps(self, command: Command) -> Float[np.ndarray, " point"]:
        if command.times_s is None:
            return np.arange(1.0, len(command.positions) + 1)
        # A point due at once must not change the step before the command.
        times = np.maximum(command.times_s / self._robot.period_s, 1e-6)
        if not command.is_chunk:
            times[-1] = max(times[-1], 1)
        return times

    def _arrival(self, now_s: float, length: float) -> float:
        """Where on the tracks a command lands: as far after the one before as it was sent, and never in the past."""
        period_s, end = self._robot.period_s, self._end(self._tracks)
        # Set-points that arrive during one stride fill the next in order.
        earliest = self.steps + np.clip((now_s - self._taken_s) / period_s, 0, max(self._stride - length, 0))
        # A pause counts only for the steps that the sender saw go by. Otherwise a policy that waits for
        # each frame of a slow world would queue its own waiting, and fall ever further behind.
        seen = self.steps - self._sender_steps - (end - self._sender_time) - self._stride
        latest = end + np.clip(seen, 0, MAX_PAUSE_S / period_s)
        return float(round(max(earliest, min(self._sender_time + (now_s - self._sender_s) / period_s, latest)), 9))

    def _check_room(self, arrival: float, end: float, points: int) -> None:
        if (arrival - self.steps) * self._robot.period_s > MAX_LAG_S:
            raise InputError(f"The world is more than {MAX_LAG_S:g} s behind the commands, and must catch up first.")
        if (queued_s := (end - self.steps) * self._robot.period_s) > MAX_QUEUED_S:
            raise InputError(
                f"It would end {queued_s:.0f} s from now, going by its stamp and length; "
                f"the limit is {MAX_QUEUED_S:g} s."
            )
        if points > MAX_QUEUED_POINTS:
            raise InputError(f"With it, {points} points would be queued for a joint; the limit is {MAX_QUEUED_POINTS}.")

    @staticmethod
    def _end(tracks: Sequence[_Track]) -> float:
        return max(track.times[-1] for track in tracks)
