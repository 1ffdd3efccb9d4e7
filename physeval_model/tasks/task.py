"""A task's file: what the policy is told, and the goal that the twin and the judge both apply."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import model_validator

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.robot.profile import Positive, Section
from physeval_model.tasks.colours import Colour
from physeval_model.yaml_files import read_yaml

TASKS = SHARE / "config" / "tasks"
TASK_NAMES = tuple(sorted(path.stem for path in TASKS.glob("*.yaml")))


class Goal(Section):
    """The thing must end released and at rest, with its middle above the target's."""

    thing: Colour
    relation: Literal["onto", "within"]
    """`onto`: the target carries the thing. `within`: the target is a mark, and the table carries the thing."""
    target: Colour
    tolerance_m: Positive
    """The greatest horizontal distance between the two middles."""

    @model_validator(mode="after")
    def _names_two_things(self) -> "Goal":
        if self.thing == self.target:
            raise ValueError(f"thing and target are both {self.thing}")
        return self


class _TaskFile(Section):
    format: Literal[1] = 1
    instruction: str
    goal: Goal


@dataclass(frozen=True)
class Task:
    name: str
    instruction: str
    goal: Goal


def read_task(name: str | Path | Task) -> Task:
    """A bundled task by name, or a task's file. A task that was read already is returned as it is."""
    if isinstance(name, Task):
        return name
    path = TASKS / f"{name}.yaml" if name in TASK_NAMES else Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"Task '{name}' is neither a file nor a bundled task ({', '.join(TASK_NAMES)}).")
    content = read_yaml(path, _TaskFile)
    return Task(path.stem, content.instruction, content.goal)
