"""What the names in a study's file stand for. A bundled name wins over a path."""

import os
from dataclasses import replace
from pathlib import Path

from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.study.file import StudyFile
from physeval_model.evaluation.study.identity import code_digest, path_digest
from physeval_model.evaluation.study.jobs import Setting, Subject
from physeval_model.imagination.checkpoint import MODELS
from physeval_model.robot.profile import PROFILES
from physeval_model.robot.robot import Robot
from physeval_model.tasks import TASK_NAMES, Task, read_task
from physeval_model.user_folder import expanded

TIME_LIMIT_S = 30.0


class Names:
    def __init__(self, file: StudyFile, folder: Path) -> None:
        self.file, self.folder = file, folder
        is_bundled = file.profile in [path.stem for path in PROFILES.glob("*.yaml")]
        self.profile = file.profile if is_bundled else self.path(file.profile)
        self.model = file.model if file.model in os.listdir(MODELS) else self.path(file.model)

    def path(self, name: str) -> Path:
        return self.folder / expanded(name)

    def setting_for(self, robot: Robot, model: Path) -> Setting:
        limits_s = self.file.timeout_s, self.file.load_timeout_s
        return Setting(robot.profile_path, model, path_digest(model), *limits_s, self.file.sampling_steps)

    def subject(self, name: str, robot: Robot) -> Subject:
        entry = self.file.tasks[name]
        if entry.instruction:
            task = Task(name, entry.instruction, None)
        else:
            source = entry.file or name
            task = replace(read_task(source if source in TASK_NAMES else self.path(source)), name=name)
        named = entry.judge or self.file.judge or "goal"
        judge = None if named == "goal" else self.path(named)
        if judge is not None and not judge.exists():
            raise InputError(
                f"Task '{name}': its judge is neither `goal` nor a learned judge, for there is no {judge}."
            )
        limit_s = entry.time_limit_s or self.file.time_limit_s or TIME_LIMIT_S
        judge_digest = digest(code_digest("judge"), path_digest(judge) if judge else named)
        return Subject(task, judge, judge_digest, max(1, round(limit_s / robot.period_s)))
