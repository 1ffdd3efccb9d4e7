"""The whole study. Everything that is finished stays in its folder, so the same call goes on after a stop."""

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2

from physeval_model.ablation import figures
from physeval_model.ablation.episodes import Episodes
from physeval_model.ablation.rows import ALSO_LONG, LEAKING, PUBLISHED, Row
from physeval_model.ablation.trainer import OutOfTime, Trainer
from physeval_model.evaluation.leak import measure_leak
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.study.store import locked
from physeval_model.imagination.checkpoint import model_path
from physeval_model.whole_files import write_whole

LONG_TIMES = 4
LONG_SHARE = 1 / 3
"""Of the starts."""


def ablate(
    data: Path,
    episodes: Episodes,
    rows: Sequence[Row],
    models: Sequence[str],
    budget: float = 1,
    minutes: float | None = None,
) -> figures.Ablation:
    """`models` are trained already, and are played beside the rows. The first is set against the baselines."""
    out, deadline = episodes.out, time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    for model in models:
        model_path(model)
    usual = replace(episodes, out=out / "played")
    long = replace(usual, starts=math.ceil(LONG_SHARE * usual.starts), times=LONG_TIMES)
    played: dict[Episodes, dict[str, list[Outcome]]] = {usual: {}, long: {}}
    rates: dict[str, float] = {}
    leaks: dict[str, figures.Leak] = {}

    def play(name: str, model: str, also_long: bool) -> None:
        for kind in (usual, long)[: 1 + also_long]:
            if time.monotonic() > deadline and played[usual]:
                raise OutOfTime
            played[kind][name] = kind.play("imagined", model)

    with locked(out):
        trainer, finished = Trainer(data, out, budget, deadline), False
        with contextlib.suppress(OutOfTime):
            for row in rows:
                trained, rates[row.name] = trainer.trained(row), trainer.learning_rate(row)
                play(row.name, str(trainer.folder(row)), row.name in ALSO_LONG)
                if row.name in LEAKING:
                    leak, name = measure_leak(trained, trainer.held_out(1), seed=usual.seed), f"leak-{row.name}.png"
                    write_whole(out / name, cv2.imencode(".png", leak.picture[..., ::-1])[1].tobytes())
                    leaks[row.name] = figures.Leak(observed=leak.observed, caused=leak.caused, picture=name)
            for model in models:
                play(model, model, also_long=True)
            finished = True
        versus = {row.name: row.versus for row in rows}
        found, found_long = (
            figures.evaluators(own, kind.play("twin"), versus) if own else {} for kind, own in played.items()
        )
        result = figures.Ablation(
            seed=usual.seed,
            finished=finished,
            learning_rates=rates,
            evaluators=found,
            long=found_long,
            leaks=leaks,
            headline=figures.headline(found, models[0], PUBLISHED) if models else None,
        )
        write_whole(out / "results.json", result.model_dump_json(indent=1).encode())
    return result
