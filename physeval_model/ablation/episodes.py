"""The same policies from the same starts, in the twin and in each evaluator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.study.entrants import BUNDLED, find_entrant
from physeval_model.evaluation.study.evaluate import outcomes
from physeval_model.evaluation.study.file import PolicyEntry, StudyFile
from physeval_model.evaluation.study.jobs import Side
from physeval_model.evaluation.study.names import TIME_LIMIT_S
from physeval_model.evaluation.study.plan import Plan
from physeval_model.evaluation.study.pool import Resources
from physeval_model.evaluation.study.runner import open_runner
from physeval_model.imagination.checkpoint import DEFAULT_MODEL, read_card
from physeval_model.policies import slowed


@dataclass(frozen=True)
class Episodes:
    out: Path
    tasks: Sequence[str]
    starts: int
    seed: int
    resources: Resources
    times: int = 1
    """The policies move this many times slower."""

    def play(self, side: Side, model: str = DEFAULT_MODEL) -> list[Outcome]:
        file = StudyFile.model_validate(
            {
                "model": model,
                "seed": self.seed,
                "starts": self.starts,
                "time_limit_s": TIME_LIMIT_S * self.times,
                "tasks": dict.fromkeys(self.tasks),
                "policies": {name: self._entry(name) for name in BUNDLED},
            }
        )
        plan = Plan(file, Path.cwd(), self.out.absolute())
        # A GPU gets one worker, which only a large model is better off with.
        large = read_card(plan.setting.model).config.network.large
        with open_runner(plan, self.resources if large else replace(self.resources, device="cpu")) as runner:
            return outcomes(runner.play(side))

    def _entry(self, name: str) -> dict[str, Any]:
        if self.times == 1:
            return {}
        usual = find_entrant(name, PolicyEntry(), Path.cwd())
        return {
            "call": f"{slowed.__name__}:{slowed.slowed.__name__}",
            "checkpoint": usual.checkpoint and str(usual.checkpoint),
            "arguments": {**usual.arguments, "times": self.times},
        }
