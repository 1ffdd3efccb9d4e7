"""A whole study: its episodes, its labels and its report."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from physeval_model.evaluation.judges.last_frames import last_frames_folder
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.replay.store import last_check
from physeval_model.evaluation.report import write_report
from physeval_model.evaluation.statistics.checks import LeftOut
from physeval_model.evaluation.statistics.summary import Grounds, Summary
from physeval_model.evaluation.study.jobs import FRAMES, Record, Side, Slot
from physeval_model.evaluation.study.labels import relabelled
from physeval_model.evaluation.study.plan import Plan, read_study
from physeval_model.evaluation.study.pool import Resources
from physeval_model.evaluation.study.runner import open_runner
from physeval_model.evaluation.study.screening import screen
from physeval_model.evaluation.study.store import Store
from physeval_model.evaluation.tables import read_labels


def evaluate(
    study: str | Path,
    out: str | Path,
    resources: Resources | None = None,
    labels: str | Path | None = None,
    videos: bool = True,
    seed: int | None = None,
) -> Summary:
    """Run what `out` lacks of a study, and write its report there. `labels` and `seed` replace the study's."""
    file, folder = read_study(study)
    plan = Plan(file if seed is None else file.model_copy(update={"seed": seed}), folder, Path(out).absolute())
    labels = labels or (file.labels and plan.path(file.labels))
    verdicts = read_labels(Path(labels)) if labels else []
    hardware = read_labels(plan.path(file.hardware)) if file.hardware and file.hardware != "twin" else []
    with open_runner(plan, resources or Resources()) as runner:
        left_out, notes = screen(plan, runner.pool)
        sides: list[Side] = ["imagined", "twin"] if file.hardware == "twin" else ["imagined"]
        played = runner.play_sides(sides, filmed=["imagined"] if videos else [])
        imagined, hardware = played["imagined"], outcomes(played["twin"]) if "twin" in played else hardware
        _show_last_frames(runner.store, imagined)
        return report(plan, relabelled(imagined, verdicts, plan.out), hardware, left_out, notes)


def outcomes(records: Mapping[Slot, Record]) -> list[Outcome]:
    return [record.outcome for record in records.values()]


def report(
    plan: Plan,
    imagined: Sequence[Outcome],
    hardware: Sequence[Outcome],
    left_out: Sequence[LeftOut] = (),
    notes: Sequence[str] = (),
) -> Summary:
    file = plan.file
    about = {
        "Robot": file.profile,
        "Model": f"{file.model} ({plan.setting.model_digest[:12]})",
        **({"Sampling steps": str(file.sampling_steps)} if file.sampling_steps else {}),
        "Seed": str(file.seed),
        **({"Hardware": file.hardware} if file.hardware else {}),
        **{f"Policy {entrant.name}": entrant.description for entrant in plan.entrants},
    }
    instructions = {subject.task.name: subject.task.instruction for subject in plan.subjects}
    grounds = Grounds(last_check(plan.setting.model_digest, plan.robot), left_out, notes)
    return write_report(plan.out, file.title or "", about, instructions, imagined, hardware, grounds)


def _show_last_frames(store: Store, records: Mapping[Slot, Record]) -> None:
    """A judge is trained on frames that are found by name, so those must be of the episodes that are reported."""
    for slot, record in records.items():
        shown = last_frames_folder(store.folder, record.outcome)
        shutil.rmtree(shown, ignore_errors=True)
        if (frames := store.path(slot, FRAMES)).is_dir():
            shutil.copytree(frames, shown)
