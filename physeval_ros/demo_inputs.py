"""What the demo's options name. All of it is checked before any process starts."""

from dataclasses import dataclass
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.policies.perceive_and_plan import Settings
from physeval_model.recordings.start import read_start
from physeval_model.tasks import TASK_NAMES, Task, read_task
from physeval_model.world import Start


@dataclass(frozen=True)
class Episode:
    task_source: str
    task: Task
    start: Start
    aim_error_cm: float

    @property
    def caption(self) -> str:
        return self.task.instruction + (f" The aim is {self.aim_error_cm:g} cm off." if self.aim_error_cm else "")


def read_episode(text: str, aim_error_cm: float) -> Episode:
    """`START` or `TASK=START`."""
    task, _, name = text.strip().rpartition("=")
    if not name:
        raise InputError(f"--starts has an entry with no start in it: '{text}'.")
    start = read_start(name)
    if not task and (task := Path(name).name.partition("_")[0]) not in TASK_NAMES:
        raise InputError(f"Start '{name}' is not named after a task ({', '.join(TASK_NAMES)}). Write TASK={name}.")
    Settings(aim_error_cm / 100)  # refuses a bad one
    return Episode(task, read_task(task), start, aim_error_cm)


def read_description(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the robot description: {error}") from error
    if not text.strip():
        raise InputError(f"The robot description {path} is empty.")
    return text
