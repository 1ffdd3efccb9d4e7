"""A task's judge, whichever kind it is."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from physeval_model.evaluation.judge import judge
from physeval_model.evaluation.judges.learned import LearnedJudge
from physeval_model.evaluation.judges.verdict import Verdict
from physeval_model.evaluation.study.jobs import Subject
from physeval_model.robot.robot import Robot
from physeval_model.world import Observation, View


class Judges:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._learned: dict[Path, LearnedJudge] = {}

    def verdict(self, subject: Subject, views: Mapping[str, View], joints: np.ndarray) -> Verdict | None:
        """None for a task with no judge."""
        if subject.judge is None:
            return judge(self._robot, subject.task, views, joints) if subject.task.stated_goal else None
        return self._open(subject.judge).verdict(views)

    def on_shot(self, subject: Subject, shot: Observation) -> Verdict | None:
        """None too where a recording lacks what the judge reads: depth, or a learned judge's cameras."""
        views = shot.views()
        if subject.judge is None:
            is_readable = any(view.depth_m.any() for view in views.values())
        else:
            is_readable = set(self._open(subject.judge).card.cameras) <= set(views)
        return self.verdict(subject, views, shot.joints) if is_readable else None

    def _open(self, path: Path) -> LearnedJudge:
        if path not in self._learned:
            self._learned[path] = LearnedJudge(path)
        return self._learned[path]
