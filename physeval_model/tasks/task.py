"""A task's file: what the policy is told, and the goal that the twin and the judge both apply."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.robot.section import Section
from physeval_model.tasks.goals import Goal
from physeval_model.user_folder import expanded
from physeval_model.yaml_files import read_yaml

TASKS = SHARE / "config" / "tasks"
TASK_NAMES = tuple(sorted(path.stem for path in TASKS.glob("*.yaml")))


class _TaskFile(Section):
    format: Literal[1] = 1
    instruction: str
    goal: Goal | None = None


@dataclass(frozen=True)
class Task:
    name: str
    instruction: str
    stated_goal: Goal | None
    """None for a task that a learned judge or labels decide."""

    @property
    def goal(self) -> Goal:
        if self.stated_goal is None:
            raise InputError(
                f"Task '{self.name}' states no goal, which the default judge, the twin and the bundled policies need. "
                "Add a `goal` to its file, or label some episodes and train a judge with `physeval train-judge`."
            )
        return self.stated_goal


def read_task(name: str | Path | Task) -> Task:
    """A bundled task by name, or a task's file. A task that was read already is returned as it is."""
    if isinstance(name, Task):
        return name
    path = TASKS / f"{name}.yaml" if name in TASK_NAMES else expanded(name)
    if not path.is_file():
        raise InputError(f"Task '{name}' is neither a file nor a bundled task ({', '.join(TASK_NAMES)}).")
    content = read_yaml(path, _TaskFile)
    return Task(path.stem, content.instruction, content.goal)
