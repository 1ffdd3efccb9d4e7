"""A judge that was trained on a few labelled episodes."""

from collections.abc import Mapping
from pathlib import Path

from physeval_model.evaluation.judges.verdict import Verdict
from physeval_model.world import View


class LearnedJudge:
    def __init__(self, path: Path) -> None:
        raise NotImplementedError

    def verdict(self, views: Mapping[str, View]) -> Verdict:
        raise NotImplementedError
