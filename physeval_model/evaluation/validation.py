"""The model against the twin: replay the same actions from the same starts, and count equal outcomes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest
from tqdm import tqdm

from physeval_model.evaluation.pictures import psnrs_db
from physeval_model.evaluation.trials import Setup, Trial, open_worlds, run_trials
from physeval_model.processes import in_processes
from physeval_model.twin.scenes import check_task

BATCH = 10


def validate(setup: Setup, tasks: Sequence[str], episodes: int, workers: int | None = None) -> dict[str, Any]:
    """Figures over all tasks, and under `tasks` for each. Shares run from 0 to 1, and are None where undefined."""
    tasks = list(dict.fromkeys(tasks))
    for task in tasks:
        check_task(task)
    open_worlds(setup)
    batches = np.array_split(np.arange(episodes), -(-episodes // BATCH))
    jobs = [(setup, task, numbers.tolist()) for numbers in batches for task in tasks]
    trials: list[Trial] = []
    with tqdm(desc="Validating", total=episodes * len(tasks), unit="episode", mininterval=2) as bar:
        for done in in_processes(run_trials, jobs, workers):
            trials += done
            bar.update(len(done))
    trials.sort(key=lambda trial: (trial.task, trial.number))
    by_task = {task: summarise([trial for trial in trials if trial.task == task]) for task in tasks}
    # The best constant answer may differ from task to task.
    majority = float(np.mean([figures["majority"] for figures in by_task.values()]))
    overall = {**summarise(trials), "majority": majority, "shuffled_agreement": _shuffled(trials, episodes)}
    for task, figures in by_task.items():
        figures["shuffled_agreement"] = _shuffled([trial for trial in trials if trial.task == task], episodes)
        figures["disagreeing"] = [t.number for t in trials if t.task == task and t.imagined != t.truth]
    return {"format": 1, "model": setup.model, "seed": setup.seed, **overall, "tasks": by_task}


def summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    truth, imagined, close = (np.array([getattr(t, name) for t in trials]) for name in ("truth", "imagined", "close"))
    agrees = truth == imagined
    pictures = [errors for trial in trials for errors in trial.pictures]
    return {
        "episodes": len(trials),
        "agreement": _share(agrees),
        "interval": list(binomtest(int(agrees.sum()), len(agrees)).proportion_ci(method="wilson")),
        "majority": float(max(truth.mean(), 1 - truth.mean())),
        "twin_success": _share(truth),
        "imagined_success": _share(imagined),
        "false_successes": int((imagined & ~truth).sum()),
        "false_failures": int((~imagined & truth).sum()),
        "close": {"episodes": int(close.sum()), "agreement": _share(agrees[close])},
        "clear": {"episodes": int((~close).sum()), "agreement": _share(agrees[~close])},
        "twin_self_agreement": _share(truth == [trial.jittered for trial in trials]),
        "judge_accuracy": _share(truth == [trial.judged_twin for trial in trials]),
        "psnr_db": psnrs_db(pictures),
        "psnr_db_by_camera": {
            camera: psnrs_db([errors for errors in pictures if errors.camera == camera])
            for camera in dict.fromkeys(errors.camera for errors in pictures)
        },
    }


def _shuffled(trials: Sequence[Trial], episodes: int) -> float | None:
    """A single episode has no other to take actions from."""
    return _share(np.array([trial.truth == trial.shuffled for trial in trials])) if episodes > 1 else None


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None


def as_text(report: dict[str, Any]) -> str:
    def percent(share: float | None) -> str:
        return "undefined" if share is None else f"{100 * share:.1f}%"

    def decibels(figures: dict[str, Any], suffix: str) -> str:
        imagined, repeated = (figures["psnr_db"][kind + suffix] for kind in ("imagined", "repeated"))
        return "undefined" if imagined is None else f"{imagined:.1f} ({repeated:.1f})"

    columns = {**report["tasks"], "all": report}
    rows = {
        "episodes": lambda f: str(f["episodes"]),
        "agreement with the twin": lambda f: percent(f["agreement"]),
        "  95% interval": lambda f: "{:.1f}–{:.1f}".format(*(100 * end for end in f["interval"])),
        "  within 1 cm of the other outcome": lambda f: (
            f"{percent(f['close']['agreement'])} of {f['close']['episodes']}"
        ),
        "  the rest": lambda f: f"{percent(f['clear']['agreement'])} of {f['clear']['episodes']}",
        "false successes / failures": lambda f: f"{f['false_successes']} / {f['false_failures']}",
        "a constant answer": lambda f: percent(f["majority"]),
        "with shuffled actions": lambda f: percent(f["shuffled_agreement"]),
        "the twin, start moved 1 mm": lambda f: percent(f["twin_self_agreement"]),
        "the judge on the twin's frames": lambda f: percent(f["judge_accuracy"]),
        "PSNR, dB (repeating the start)": lambda f: decibels(f, ""),
        "  on pixels that change": lambda f: decibels(f, "_changed"),
    }
    lines = [" " * 35 + "".join(f"{name:>16}" for name in columns)]
    lines += [f"{label:35}" + "".join(f"{cell(f):>16}" for f in columns.values()) for label, cell in rows.items()]
    return "\n".join(
        [f"Model {report['model']}, seed {report['seed']}, against the twin, which is not hardware.", *lines]
    )
