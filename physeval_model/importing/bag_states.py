"""Joint states, at whatever rate they come, onto the profile's. Only the result is kept."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.importing.columns import SAME_S
from physeval_model.importing.reading import MOST_SECONDS, Ledger
from physeval_model.importing.state_messages import StateForm, state_form
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import StateTopic

GAP_S = 0.5
MOST_FORMS = 64


class _Series:
    """The messages of one topic that name the same joints. Several drivers may share a topic."""

    def __init__(self, topic: str, form: StateForm, period_s: float) -> None:
        self.topic, self.form, self._period_s = topic, form, period_s
        self.messages, self.moments, self.gap_s = 0, 0, 0.0
        self.last_s, self._rows = -np.inf, array("d")
        self.first: np.ndarray | None = None

    def add(self, stamp_s: float, positions: np.ndarray) -> None:
        if self.first is None:
            self.first, self._last, self.last_s = positions, positions, min(stamp_s - SAME_S, 0)
        self.gap_s = max(self.gap_s, stamp_s - max(self.last_s, 0))
        while (due_s := self.moments * self._period_s) <= stamp_s + SAME_S:
            share = 1 if due_s > stamp_s - 1e-6 else (due_s - self.last_s) / (stamp_s - self.last_s)
            self._rows.extend((1 - share) * self._last + share * positions)
            self.moments += 1
        self.last_s, self._last, self.messages = stamp_s, positions, self.messages + 1

    def rows(self) -> tuple[list[int], np.ndarray]:
        return self.form.joints.to_robot(np.frombuffer(self._rows).reshape(-1, len(self.form.rows)))


class States:
    def __init__(self, robot: Robot, entries: Mapping[str, StateTopic], ledger: Ledger) -> None:
        self._robot, self.entries, self._ledger = robot, entries, ledger
        self._series: dict[tuple[str, ...], _Series] = {}

    def add(self, topic: str, stamp_s: float, message: Any) -> None:
        if stamp_s > MOST_SECONDS:
            raise InputError(f"It lasts more than {MOST_SECONDS:,} s, which is the limit.")
        if (series := self._series.get(key := (topic, *message.name))) is None:
            if len(self._series) == MOST_FORMS:
                raise InputError(f"{topic} lists its joints in more than {MOST_FORMS} ways.")
            form = state_form(self._robot, self.entries[topic], message.name)
            series = self._series[key] = _Series(topic, form, self._robot.period_s)
            if form.strangers:
                self._ledger.note(f"{topic} has joints that the profile does not know: {', '.join(form.strangers)}.")
        if not (rows := series.form.rows):
            return
        if len(message.position) <= max(rows) or not np.isfinite(positions := message.position[rows]).all():
            self._ledger.drop(f"messages on {topic}", "a position is missing, or is not finite")
        elif stamp_s <= series.last_s:
            self._ledger.drop(f"messages on {topic}", "not stamped later than the one before")
        else:
            series.add(stamp_s, positions)

    @property
    def reached_s(self) -> float:
        """The latest time that belongs to a moment."""
        return (max((series.moments for series in self._series.values()), default=0) - 0.5) * self._robot.period_s

    def first(self) -> Float[np.ndarray, " joint"]:
        joints = self._robot.home.copy()
        for series in self._series.values():
            if series.first is not None:
                used, positions = series.form.joints.to_robot(series.first[None])
                joints[used] = positions[0]
        return joints

    def joints(self) -> Float[np.ndarray, "moment joint"]:
        """For as long as every joint is reported. A joint that several report is taken from the busiest."""
        busiest = sorted((s for s in self._series.values() if s.moments), key=lambda s: (s.moments, s.messages))
        sources = {int(joint): series for series in busiest for joint in series.form.joints.joints}
        if missing := [name for joint, name in enumerate(self._robot.joint_names) if joint not in sources]:
            heard = dict.fromkeys(name for _, *names in self._series for name in names)
            raise InputError(
                f"No position of {', '.join(missing)} is on {', '.join(self.entries)}, whose joints are "
                f"{', '.join(heard) or 'not named'}. The profile's wire.states says which joint each name stands for."
            )
        joints = np.empty((min(series.moments for series in sources.values()), len(sources)))
        for series in (series for series in busiest if series in sources.values()):
            used, positions = series.rows()
            joints[:, used] = positions[: len(joints)]
            if series.gap_s > GAP_S:
                self._ledger.note(f"{series.topic} is silent for {series.gap_s:.1f} s, which a straight line fills.")
            if (beyond_s := (series.moments - len(joints)) * self._robot.period_s) > GAP_S:
                self._ledger.note(f"The last {beyond_s:.1f} s of {series.topic} are cut: other joints end sooner.")
        return joints
