"""A study, with its names resolved and checked before anything runs."""

import glob
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from physeval_model.bundled import SHARE
from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.study.file import StudyFile, TaskEntry
from physeval_model.evaluation.study.identity import code_digest, start_digest
from physeval_model.evaluation.study.jobs import Photograph, Side, Slot, Subject
from physeval_model.evaluation.study.names import Names
from physeval_model.evaluation.study.outside import find_any_entrant
from physeval_model.evaluation.study.store import file_name
from physeval_model.imagination.checkpoint import model_path
from physeval_model.recordings.start import LAYOUT_FILE, STARTS, read_start
from physeval_model.robot.digest import robot_digest
from physeval_model.robot.robot import Robot
from physeval_model.tasks import TASK_NAMES, Task, read_task
from physeval_model.user_folder import expanded
from physeval_model.yaml_files import read_yaml

STUDIES = SHARE / "config" / "studies"


def read_study(name: str | Path) -> tuple[StudyFile, Path]:
    """A bundled study by name, or a file; and the folder that its paths are relative to."""
    bundled = {path.stem: path for path in STUDIES.glob("*.yaml")}
    path = bundled.get(str(name), expanded(name))
    if not path.is_file():
        raise InputError(f"Study '{name}' is neither a file nor a bundled study ({', '.join(sorted(bundled))}).")
    file = read_yaml(path, StudyFile)
    return file.model_copy(update={"title": file.title or path.stem}), path.absolute().parent


class Plan(Names):
    def __init__(self, file: StudyFile, folder: Path, out: Path) -> None:
        super().__init__(file, folder)
        self.out, self.robot, model = out, Robot(self.profile), model_path(self.model)
        self.setting = self.setting_for(self.robot, model)
        self.robot_digest = robot_digest(self.robot)
        self.entrants = [find_any_entrant(name, file, folder, self.robot) for name in file.policies]
        self.subjects = [self.subject(name, self.robot) for name in file.tasks]
        goalless = [subject.task.name for subject in self.subjects if subject.task.stated_goal is None]
        if goalless and (bundled := [entrant.name for entrant in self.entrants if entrant.is_bundled]):
            raise InputError(f"Task '{goalless[0]}' states no goal, which the bundled policy '{bundled[0]}' needs.")
        self.photographs: list[Photograph] = []
        self.starts = {s: self._starts(s.task, file.tasks[s.task.name]) for s in self.subjects}

    def slots(self, side: Side) -> list[Slot]:
        """Start by start, and the tasks in turn, so that a study that is cut short has some of each."""
        ranked = [(rank, slot) for subject in self.subjects for rank, slot in self._slots(side, subject)]
        return [slot for _, slot in sorted(ranked, key=lambda pair: pair[0])]

    def _slots(self, side: Side, subject: Subject) -> Iterator[tuple[int, Slot]]:
        task, model = subject.task, self.setting.model_digest if side in ("imagined", "replayed") else None
        if model and self.file.sampling_steps:
            model = digest(model, self.file.sampling_steps)
        goal = task.stated_goal and task.stated_goal.model_dump_json()
        shared = digest(code_digest(side), side, model, self.robot_digest, task.name, task.instruction, goal)
        for rank, (start, folder) in enumerate(self.starts[subject].items()):
            content = start_digest(folder)
            for repeat in range(self.file.repeats):
                seed = int(digest(self.file.seed, task.name, start, repeat), 16) % 2**31
                for entrant in self.entrants:
                    key = digest(
                        shared, subject.most_steps, start, content, repeat, seed, entrant.name, entrant.identity
                    )
                    names = map(file_name, (task.name, entrant.name, start))
                    stem = f"episodes/{side}/{'/'.join(names)}-{repeat}-{key[:16]}"
                    yield rank, Slot(side, subject, entrant, start, folder, repeat, seed, key, stem)

    def _starts(self, task: Task, entry: TaskEntry) -> dict[str, Path]:
        if (given := entry.starts or self.file.starts) is None:
            raise InputError(f"Task '{task.name}' has no `starts`. Give folders, or how many to make in the twin.")
        if isinstance(given, int) or self.file.hardware == "twin":
            _check_twin_has(task)
        if isinstance(given, int):
            from physeval_model.evaluation.trials import SEED_BLOCK

            made, first = self.out / "starts" / self.robot_digest[:8], self.file.seed * SEED_BLOCK
            starts = {f"{task.name}_{n}": made / f"{task.name}_{self.file.seed}_{n}" for n in range(given)}
            self.photographs += [Photograph(task.name, first + n, folder) for n, folder in enumerate(starts.values())]
            return starts
        folders = list(dict.fromkeys(f for p in ([given] if isinstance(given, str) else given) for f in self._found(p)))
        for folder in folders:
            self.robot.joint_array(read_start(folder).joints, f"Start '{folder}'")
            if self.file.hardware == "twin" and not (folder / LAYOUT_FILE).is_file():
                raise InputError(f"The twin cannot stand for hardware at {folder}, which has no {LAYOUT_FILE}.")
        if len({folder.name for folder in folders}) == len(folders):
            return {folder.name: folder for folder in folders}
        return {os.path.relpath(folder, self.folder): folder for folder in folders}

    def _found(self, pattern: str) -> list[Path]:
        if pattern in os.listdir(STARTS):
            return [STARTS / pattern]
        path = self.path(pattern)
        matches = (
            [str(path)]
            if path.is_dir()
            else glob.glob(os.path.expanduser(pattern), root_dir=self.folder, recursive=True)
        )
        folders = [Path(os.path.abspath(self.folder / match)) for match in sorted(matches)]
        if not (starts := [folder for folder in folders if (folder / "joints.yaml").is_file()]):
            raise InputError(
                f"'{pattern}' matches no folder with a joints.yaml in {self.folder}, and is no bundled start "
                f"({', '.join(sorted(os.listdir(STARTS)))})."
            )
        return starts


def _check_twin_has(task: Task) -> None:
    if find_spec("mujoco") is None:
        raise InputError("Making starts, and `hardware: twin`, need the twin: pip install mujoco")
    if task.name not in TASK_NAMES or task.stated_goal != read_task(task.name).goal:
        raise InputError(
            f"The twin has only the bundled tasks ({', '.join(TASK_NAMES)}), so it can neither make starts for "
            f"'{task.name}' nor stand for hardware on it."
        )
