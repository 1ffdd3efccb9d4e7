"""Which episodes to play next, and when to give up on a policy."""

import math
import sys
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from physeval_model.errors import InputError
from physeval_model.evaluation.study.jobs import Batch, Failure, Played, Record, Slot
from physeval_model.evaluation.study.store import Store
from physeval_model.recordings.start import read_start
from physeval_model.world import Chunk

REPEATS_IN_BATCH = 3
STUCK_IN_A_ROW, STUCK_IN_A_ROW_IF_PROVEN = 3, 10
"""After so many, a policy is left out of this run. It has longer if it has finished an episode."""


class Turn:
    """The episodes of one side that are still due, and what has become of the rest."""

    def __init__(self, store: Store, slots: Sequence[Slot], filmed: bool, sources: Mapping[Slot, Slot]) -> None:
        self._store, self._filmed, self._sources = store, filmed, dict(sources)
        self.records = {slot: record for slot in slots if (record := store.record(slot))}
        done = {slot: record for slot, record in self.records.items() if record.state == "done"}
        # For a new judge or a missing video, an episode's own commands are replayed, and its policy is not asked.
        self._sources |= {slot: slot for slot in done}
        self.due = {slot.stem: slot for slot in slots if slot not in done or not self._is_whole(slot, done[slot])}
        batches: dict[tuple[Any, ...], list[Slot]] = {}
        # What failed before comes last, so that giving up on a policy never keeps it from untried episodes.
        for slot in sorted(self.due.values(), key=lambda slot: slot in self.records):
            batch = slot.subject, slot.start, slot.repeat // REPEATS_IN_BATCH, slot in self.records
            batches.setdefault(batch, []).append(slot)
        self._batches = deque(batches.values())
        self._proven = {slot.entrant.name for slot in done}
        self._stuck: Counter[str] = Counter()
        self._given_up: dict[str, str] = {}
        self._announced: set[str] = set()
        for name in sorted({slot.entrant.name for slot in done if slot.entrant.is_unknowable}):
            say(f"Policy '{name}' keeps its earlier episodes. If its server now has other weights, give it a new name.")

    def next_batch(self, workers: Callable[[], int] = lambda: 1) -> Batch | None:
        """`workers` counts them. It is asked only if there is work, since it may have to reach a cluster."""
        while self._batches:
            slots = self._batches.popleft()
            for slot in slots:
                if slot.entrant.name in self._given_up and slot not in self._sources:
                    self.records[slot] = _error(slot, self._given_up[slot.entrant.name])
                    del self.due[slot.stem]
            if slots := [slot for slot in slots if slot.stem in self.due]:
                slots = self._fair_share(slots, workers())
                recorded = {slot.stem: commands for slot in slots if (commands := self._commands(slot)) is not None}
                name, instruction = slots[0].start, slots[0].subject.task.instruction
                start = replace(read_start(slots[0].folder), name=name, instruction=instruction)
                return Batch(slots, start, recorded, self._filmed)
        return None

    def _fair_share(self, slots: list[Slot], workers: int) -> list[Slot]:
        """Batches shrink towards the end, so that the workers finish together. The rest goes back in the queue."""
        waiting = len(slots) + sum(map(len, islice(self._batches, workers * len(slots))))
        if rest := slots[(share := math.ceil(waiting / workers)) :]:
            self._batches.appendleft(rest)
        return slots[:share]

    def keep(self, played: Played) -> None:
        slot, record = self.due.pop(played.stem), played.record
        self._store.write(slot, played)
        self.records[slot], name, reason = record, slot.entrant.name, record.outcome.reason
        self._stuck[name] = self._stuck[name] + 1 if record.state == "stuck" else 0
        if record.state == "done":
            self._proven.add(name)
        elif name not in self._announced or record.state == "stuck":
            self._announced.add(name)
            say(f"Error in policy '{name}', on task '{slot.subject.task.name}' from '{slot.start}': {reason}")
        most = STUCK_IN_A_ROW_IF_PROVEN if name in self._proven else STUCK_IN_A_ROW
        if self._stuck[name] >= most and name not in self._given_up:
            self._given_up[name] = f"Not run, after {most} episodes in a row ended so: {reason}"
            say(
                f"Policy '{name}' hung or did not load {most} times in a row. Its other episodes wait for the next run."
            )

    def forgo(self, batch: Batch, reason: str) -> None:
        """The batch's policy cannot play. What is only to be replayed still is."""
        for slot in batch.slots:
            if slot.stem not in batch.recorded:
                self.records[self.due.pop(slot.stem)] = _error(slot, reason)
        self._batches.append(batch.slots)
        if reason not in self._announced:
            self._announced.add(reason)
            say(f"Error in policy '{batch.slots[0].entrant.name}': {reason}")

    def recover(self, batch: Batch, failure: Failure) -> None:
        """What the batch left undone is run one by one, so that only the episode at fault pays."""
        left = [slot for slot in batch.slots if slot.stem in self.due]
        if failure.is_input:
            raise InputError(f"Task '{batch.slots[0].subject.task.name}', start '{batch.start.name}': {failure.reason}")
        if failure.is_lost:
            say(failure.reason)
            self._batches.append(left)
        elif len(batch.slots) > 1:
            self._batches.extendleft([slot] for slot in left)
        elif left:
            slot = self.due.pop(left[0].stem)
            self.records[slot] = _error(slot, f"The world or the judge failed. {failure.reason}")
            say(f"Error on task '{slot.subject.task.name}' from '{slot.start}': {self.records[slot].outcome.reason}")

    def _is_whole(self, slot: Slot, record: Record) -> bool:
        if record.outcome.video and not Path(self._store.folder, record.outcome.video).is_file():
            record.outcome = record.outcome.model_copy(update={"video": None})
        return record.judge_digest == slot.subject.judge_digest and not (self._filmed and record.outcome.video is None)

    def _commands(self, slot: Slot) -> Chunk | None:
        return self._store.commands(self._sources[slot]) if slot in self._sources else None


def _error(slot: Slot, reason: str) -> Record:
    outcome = slot.outcome(success=None, reason=reason)
    return Record(outcome=outcome, state="error", policy_identity=slot.entrant.identity, judge_digest="")


def say(words: str) -> None:
    tqdm.write(words, file=sys.stderr)


def bar(title: str, unit: str, total: int, done: int) -> tqdm:
    seconds = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=title, total=total, initial=done, unit=unit, mininterval=seconds, disable=not total)
