"""What passes between a study and its workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import BaseModel

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.tasks import Task
from physeval_model.world import Chunk, Observation, Start

VIDEO, FRAMES, LOG = ".mp4", ".frames", ".log"
LOOPBACK = "127.0.0.1"
SETTLING_S = 0.3
"""Lets the servos arrive, and what was let go of come to rest."""

Side: TypeAlias = Literal["imagined", "twin", "jittered", "rules", "replayed"]
"""`jittered` is the twin with its things moved by 1 mm. `replayed` is the imagined world, given the twin's commands."""


@dataclass(frozen=True)
class Setting:
    """What a worker is told once."""

    profile: Path
    model: Path
    model_digest: str
    timeout_s: float
    load_timeout_s: float
    sampling_steps: int | None = None


@dataclass(frozen=True, eq=False)
class Subject:
    """A task, as this study sets it."""

    task: Task
    judge: Path | None
    """A learned judge."""
    judge_digest: str
    most_steps: int

    @property
    def is_judged(self) -> bool:
        return bool(self.judge or self.task.stated_goal)


@dataclass(frozen=True, eq=False)
class Slot:
    """One episode of the study."""

    side: Side
    subject: Subject
    entrant: Entrant
    start: str
    folder: Path
    """The start's."""
    repeat: int
    seed: int
    key: str
    """A hash of all that decides what happens in it."""
    stem: str
    """Its files, without their suffixes, relative to the study's folder."""

    def outcome(self, **verdict: object) -> Outcome:
        names = {"task": self.subject.task.name, "policy": self.entrant.name, "start": self.start}
        return Outcome.model_validate({**names, "repeat": self.repeat, "seed": self.seed, **verdict})


class Record(BaseModel):
    """An episode's JSON file."""

    format: Literal[1] = 1
    outcome: Outcome
    state: Literal["done", "error", "stuck"]
    policy_identity: str
    judge_digest: str
    judged: bool | None = None
    """What the judge made of the twin's last frames, where the outcome is the twin's truth."""


class Address(NamedTuple):
    host: str
    port: int


@dataclass(frozen=True)
class Batch:
    """Episodes of one side, from one start."""

    slots: list[Slot]
    start: Start
    recorded: dict[str, Chunk]
    """By stem: commands that are played in place of the policy."""
    filmed: bool
    address: Address | None = None
    """Of its policy's server."""


@dataclass(frozen=True)
class Played:
    stem: str
    record: Record
    commands: Chunk
    joints: np.ndarray
    files: dict[str, bytes]
    """By suffix. A worker on another machine cannot reach the folder where they belong."""


@dataclass(frozen=True)
class Photograph:
    """A start to be made in the twin."""

    task: str
    seed: int
    folder: Path


@dataclass(frozen=True)
class Demonstration:
    """A start's own recording, to be replayed."""

    stem: str
    subject: Subject
    start: Start
    commands: Chunk
    label: bool | None
    last: Observation | None
    """Its last frames, where it has no label."""


Rehearsal: TypeAlias = Literal["succeeds", "fails", "refused", "unchecked"]


@dataclass(frozen=True)
class Rehearsed:
    state: Rehearsal
    reason: str = ""
    picture: bytes = b""


@dataclass(frozen=True)
class Failure:
    """A job could not be finished, through no fault of a policy's."""

    reason: str
    is_input: bool = False
    is_lost: bool = False
    """The worker is gone for good, and another should take the job."""
