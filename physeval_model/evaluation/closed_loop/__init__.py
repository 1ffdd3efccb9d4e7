"""The model against the twin in closed loop: the bundled policies act on each world's own images."""

import contextlib
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from physeval_model.evaluation.closed_loop.figures import Sides, figures
from physeval_model.evaluation.study.entrants import BUNDLED
from physeval_model.evaluation.study.evaluate import outcomes, report
from physeval_model.evaluation.study.file import StudyFile
from physeval_model.evaluation.study.jobs import Record, Side, Slot
from physeval_model.evaluation.study.plan import Plan
from physeval_model.evaluation.study.pool import Resources
from physeval_model.evaluation.study.runner import Runner, open_runner
from physeval_model.robot.profile import DEFAULT_PROFILE
from physeval_model.tasks import TASK_NAMES

EPISODES = 90
SIDES: tuple[Side, ...] = ("twin", "imagined", "replayed", "jittered", "rules")


def validate_closed_loop(
    tasks: Sequence[str] = TASK_NAMES,
    episodes: int = EPISODES,
    seed: int = 0,
    model: str = "mini",
    profile: str = DEFAULT_PROFILE,
    out: Path | None = None,
    resources: Resources | None = None,
    sides: Collection[Side] = SIDES,
    policies: Sequence[str] = tuple(BUNDLED),
) -> dict[str, Any]:
    """`episodes` is for each task, and is rounded up so that all policies have the same starts.

    The twin's side always runs. Figures that need a side which is not among `sides` are None.
    """
    file = StudyFile.model_validate(
        {
            "title": "The model against the twin, in closed loop",
            "profile": profile,
            "model": model,
            "seed": seed,
            "hardware": "twin",
            "starts": -(-episodes // len(policies)),
            "tasks": dict.fromkeys(tasks),
            "policies": dict.fromkeys(policies),
        }
    )
    with contextlib.nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="physeval-") as folder:
        plan = Plan(file, Path.cwd(), Path(folder).absolute())
        with open_runner(plan, resources or Resources()) as runner:
            played = {side: runner.play(side) for side in SIDES if side in {"twin", *sides} - {"replayed"}}
            if "imagined" in played and "replayed" in sides:
                played["replayed"] = _replay_disagreements(plan, runner, played["twin"], played["imagined"])
            if "imagined" in played and out:
                report(plan, outcomes(played["imagined"]), outcomes(played["twin"]))
    records: Sides = {side: list(of_side.values()) for side, of_side in played.items()}
    return {"format": 1, "model": model, "seed": seed, **figures(records)}


def _replay_disagreements(
    plan: Plan, runner: Runner, twin: Mapping[Slot, Record], imagined: Mapping[Slot, Record]
) -> dict[Slot, Record]:
    together = zip(plan.slots("replayed"), twin.items(), outcomes(imagined), strict=True)
    sources = {
        slot: source
        for slot, (source, real), dreamt in together
        if {real.outcome.success, dreamt.success} == {True, False}
    }
    return runner.play("replayed", sources=sources)
