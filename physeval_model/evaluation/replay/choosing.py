"""Which recordings of a folder are replayed, and as which task."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.evaluation.statistics.wording import counted, listed
from physeval_model.evaluation.study.identity import path_digest
from physeval_model.evaluation.study.jobs import Subject
from physeval_model.recordings.episode import SUFFIX, EpisodeInfo, read_episode, read_info
from physeval_model.recordings.fingerprint import fingerprints
from physeval_model.tasks import TASK_NAMES, Task, read_task

NO_TASK = "(no task)"


def held_out(folder: Path, learned_from: set[str]) -> tuple[dict[str, Path], list[str]]:
    """By name, those that the model may be checked on; and the names of those that it has learned from all the same."""
    if not (paths := sorted(folder.rglob(f"*{SUFFIX}"))):
        raise InputError(f"{folder} holds no {SUFFIX} file. `physeval import RECORDINGS --out {folder}` makes some.")
    if not (kept := [path for path in paths if read_info(path).held_out]):
        raise InputError(
            f"{folder} has {counted(len(paths), 'episode')}, and none is held out from training. Import the recordings "
            "again with `--held-out 0.2`; or import new ones, all held out, with `--held-out 1`."
        )
    by_stem = len({path.stem for path in kept}) == len(kept)
    named = {path.stem if by_stem else str(path.relative_to(folder).with_suffix("")): path for path in kept}
    seen = [name for name, path in named.items() if learned_from and learned_from & fingerprints(read_episode(path))]
    if len(seen) == len(named):
        raise InputError(
            f"The model was trained on every held-out episode of {folder}, under another split. "
            "Import new recordings with `--held-out 1`, or train again on this folder."
        )
    return {name: path for name, path in named.items() if name not in seen}, seen


def subjects_of(
    paths: Mapping[str, Path], stated: Sequence[Subject], only: Sequence[str], judge: Path | None, folder: Path
) -> dict[str, Subject]:
    """By episode. `stated` are a study's tasks. `only` are tasks or their files, and other tasks are then left out."""
    known = {subject.task.name: subject for subject in stated}
    chosen = [known.get(name) or _subject(read_task(name)) for name in only]
    known |= {subject.task.name: subject for subject in chosen}
    subjects = {}
    for name, path in paths.items():
        info = read_info(path)
        subjects[name] = _find(info, known, folder) if info.task else _by_instruction(info, known, chosen)
    if chosen:
        found = sorted({subject.task.name for subject in subjects.values()})
        if missing := [subject.task.name for subject in chosen if subject.task.name not in found]:
            raise InputError(f"No held-out episode of {folder} has task '{missing[0]}'. They have {listed(found)}.")
        subjects = {name: subject for name, subject in subjects.items() if subject in chosen}
    return {name: _subject(subject.task, judge) if judge else subject for name, subject in subjects.items()}


def _find(info: EpisodeInfo, known: dict[str, Subject], folder: Path) -> Subject:
    name = info.task or ""
    if name not in known:
        is_file = name.endswith((".yaml", ".yml"))
        files = [place / name for place in (folder, Path())] if is_file else []
        source = name if name in TASK_NAMES else next((path for path in files if path.is_file()), None)
        task = read_task(source) if source else Task(Path(name).stem if is_file else name, info.instruction, None)
        known[name] = known.setdefault(task.name, _subject(task))
    return known[name]


def _by_instruction(info: EpisodeInfo, known: Mapping[str, Subject], chosen: Sequence[Subject]) -> Subject:
    """Datasets name no tasks. Failing their instruction, a task that is given alone is theirs."""
    words = info.instruction.strip(" .").casefold()
    alike = [
        subject for subject in known.values() if words and subject.task.instruction.strip(" .").casefold() == words
    ]
    return next(iter(alike), chosen[0] if len(chosen) == 1 else _subject(Task(NO_TASK, "", None)))


def _subject(task: Task, judge: Path | None = None) -> Subject:
    return Subject(task, judge, path_digest(judge) if judge else "goal", 0)
