"""A study's file, as users write it. Paths in it are relative to it."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from physeval_model.evaluation.study.commands import RosEntry, ServerEntry
from physeval_model.policies.openpi_settings import OpenpiSettings
from physeval_model.robot.profile import DEFAULT_PROFILE
from physeval_model.robot.section import Positive, Section
from physeval_model.yaml_loader import with_numbers

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Seconds = Annotated[Positive, Field(le=86_400)]
MOST_EPISODES = 1_000_000


def _by_name(entries: Any) -> Any:
    """A list of names, or of one-key mappings, says the same as a mapping."""
    entries = [entries] if isinstance(entries, str) else entries
    if isinstance(entries, list):
        mappings = [entry if isinstance(entry, dict) else {str(entry): None} for entry in entries]
        if twice := [name for name, count in Counter(key for m in mappings for key in m).items() if count > 1]:
            raise ValueError(f"'{twice[0]}' is given twice")
        entries = {name: entry for mapping in mappings for name, entry in mapping.items()}
    if isinstance(entries, dict):
        return {name: {} if entry is None else entry for name, entry in entries.items()}
    return entries


class _Entry(Section):
    # A checkpoint or a folder is often named by a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Conditions(_Entry):
    """What the study sets for all tasks, and a task may set for itself."""

    starts: Annotated[int, Field(ge=1, le=1_000_000)] | Name | Annotated[list[Name], Field(min_length=1)] | None = None
    """How many to make in the twin, or bundled starts, folders and globs."""
    time_limit_s: Seconds | None = None
    judge: Name | None = None
    """`goal`, or a learned judge's path."""


class TaskEntry(_Conditions):
    file: Name | None = None
    instruction: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> "TaskEntry":
        if self.file and self.instruction:
            raise ValueError("give a file or an instruction, not both")
        return self


class PolicyEntry(_Entry):
    call: Name | None = None
    """`module:name`, `file.py:name` or a bundled policy. By default the entry's name."""
    checkpoint: Name | None = None
    arguments: Annotated[dict[str, Any], AfterValidator(with_numbers)] = Field(default_factory=dict)
    ros: RosEntry | None = None
    openpi: OpenpiSettings | None = None
    server: ServerEntry | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_call_alone(cls, entry: Any) -> Any:
        return {"call": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "PolicyEntry":
        if len(kinds := [kind for kind in ("call", "ros", "openpi") if getattr(self, kind)]) > 1:
            raise ValueError(f"give `{kinds[0]}` or `{kinds[1]}`, not both")
        if self.arguments and (self.ros or self.openpi):
            raise ValueError("`arguments` are for a `call`")
        if self.server and not kinds:
            raise ValueError("a `server` needs its client: `openpi`, `ros` or `call`")
        if self.openpi and bool(self.server) == bool(self.openpi.address):
            raise ValueError("give either a `server` to start, or the `openpi.address` of one that is running")
        return self

    @property
    def commands(self) -> list[ServerEntry | RosEntry]:
        return [entry for entry in (self.server, self.ros) if entry]


class StudyFile(_Conditions):
    format: Literal[1] = 1
    title: str | None = None
    profile: Name = DEFAULT_PROFILE
    model: Name = "mini"
    sampling_steps: int | None = Field(default=None, ge=1, le=1000)
    """In place of the model's own."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    repeats: int = Field(default=1, ge=1, le=10_000)
    timeout_s: Seconds = 60.0
    """For one answer of a policy."""
    load_timeout_s: Seconds = 300.0
    """For importing a policy, and making its object for an episode; and for a command to become ready."""
    screen_starts: bool = True
    """Whether a start is left out when its own successful demonstration fails in imagination."""
    labels: Name | None = None
    hardware: Name | None = None
    """`twin`, or a CSV of trials."""
    tasks: Annotated[dict[Name, TaskEntry], BeforeValidator(_by_name), Field(min_length=1)]
    policies: Annotated[dict[Name, PolicyEntry], BeforeValidator(_by_name), Field(min_length=1)]

    @model_validator(mode="after")
    def _can_be_planned(self) -> "StudyFile":
        """A glob counts as one start: what it matches is bounded by the disk."""
        given = [task.starts or self.starts for task in self.tasks.values()]
        starts = sum(own if isinstance(own, int) else len(own) if isinstance(own, list) else 1 for own in given)
        if (episodes := starts * self.repeats * len(self.policies)) > MOST_EPISODES:
            raise ValueError(
                f"starts × repeats × policies is {episodes:,} episodes, and the limit is {MOST_EPISODES:,}"
            )
        return self

    @model_validator(mode="after")
    def _checkpoints_reach_their_commands(self) -> "StudyFile":
        seen: dict[str, str] = {}
        for name, entry in self.policies.items():
            if not (entry.ros or entry.server):
                continue
            if any(command.uses("CHECKPOINT") for command in entry.commands):
                if not entry.checkpoint:
                    raise ValueError(f"policy '{name}' uses $CHECKPOINT, but has no `checkpoint`")
            elif not entry.call:
                other = seen.setdefault(entry.model_dump_json(exclude={"checkpoint"}), name)
                if self.policies[other].checkpoint != entry.checkpoint:
                    raise ValueError(
                        f"policies '{other}' and '{name}' differ only in their checkpoints, which their commands are "
                        'never told: pass "$CHECKPOINT"'
                    )
        return self
