"""Leaving out the starts whose own successful demonstration fails in imagination, before any policy runs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.replay.recording import Recording
from physeval_model.evaluation.statistics.checks import LeftOut
from physeval_model.evaluation.statistics.wording import counted
from physeval_model.evaluation.study.identity import code_digest, path_digest, start_digest
from physeval_model.evaluation.study.jobs import Demonstration, Failure, Rehearsal, Rehearsed, Subject
from physeval_model.evaluation.study.plan import Plan
from physeval_model.evaluation.study.pool import Pool
from physeval_model.evaluation.study.store import file_name
from physeval_model.evaluation.study.turn import bar
from physeval_model.recordings.start import read_start, source_episode
from physeval_model.whole_files import write_whole

FOLDER, PICTURE = "demonstrations", ".jpg"
UNSCREENED = "To rank without replaying demonstrations, set `screen_starts: false` in the study."


class _Record(BaseModel):
    format: Literal[1] = 1
    state: Rehearsal
    reason: str = ""


class _Source(NamedTuple):
    """A start that was made from a recording."""

    subject: Subject
    start: str
    folder: Path
    episode: Path


def screen(plan: Plan, pool: Pool) -> tuple[list[LeftOut], list[str]]:
    """Takes those starts out of the plan. Returns them, and what the report should say."""
    sources = dict(_sources(plan))
    records = {stem: record for stem in sources if (record := _read(plan.out / f"{stem}.json"))}
    waiting = deque(stem for stem in sources if stem not in records)

    def next_job() -> Demonstration | None:
        return _job(plan, stem := waiting.popleft(), sources[stem]) if waiting else None

    with bar("Demonstrations", "start", len(sources), len(records)) as progress:
        for job, event in pool.run(next_job):
            assert isinstance(job, Demonstration)
            if isinstance(event, Rehearsed):
                if event.picture:
                    write_whole(plan.out / (job.stem + PICTURE), event.picture)
                records[job.stem] = _Record(state=event.state, reason=event.reason)
                write_whole(plan.out / f"{job.stem}.json", records[job.stem].model_dump_json(indent=1).encode())
                progress.update()
            elif isinstance(event, Failure) and event.is_lost:
                waiting.append(job.stem)
            elif isinstance(event, Failure):
                raise InputError(f"Task '{job.subject.task.name}', start '{job.start.name}': {event.reason}")

    left_out = []
    for stem, (subject, start, _, _) in sources.items():
        if (record := records[stem]).state in ("fails", "refused"):
            picture = stem + PICTURE if record.state == "fails" else None
            left_out.append(LeftOut(task=subject.task.name, start=start, reason=record.reason, picture=picture))
            del plan.starts[subject][start]
    return left_out, list(_notes(plan, [record.state for record in records.values()], left_out))


def _sources(plan: Plan) -> Iterator[tuple[str, _Source]]:
    for subject, starts in plan.starts.items() if plan.file.screen_starts else ():
        task = subject.task
        goal = task.stated_goal and task.stated_goal.model_dump_json()
        model = code_digest("imagined"), plan.setting.model_digest, plan.file.sampling_steps
        shared = model, plan.robot_digest, task.name, task.instruction, goal, subject.judge_digest
        for start, folder in starts.items():
            if episode := source_episode(folder):
                if not episode.is_file():
                    raise InputError(f"Start {folder} was made from {episode}, which is gone. {UNSCREENED}")
                key = digest(shared, start, start_digest(folder), path_digest(episode))
                stem = f"{FOLDER}/{file_name(task.name)}/{file_name(start)}-{key[:16]}"
                yield stem, _Source(subject, start, folder, episode)


def _read(path: Path) -> _Record | None:
    try:
        return _Record.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _job(plan: Plan, stem: str, source: _Source) -> Demonstration:
    task = source.subject.task
    try:
        recording = Recording(source.episode, plan.robot)
        # A label is of the recording's own task. For any other, the judge reads the last recorded frames.
        label = recording.info.success if recording.info.task in (None, task.name) else None
        last = recording.last_shot() if label is None else None
    except InputError as error:
        raise InputError(f"Cannot replay the recording of start '{source.start}'. {error} {UNSCREENED}") from error
    start = replace(read_start(source.folder), name=source.start, layout=None, instruction=task.instruction)
    return Demonstration(stem, source.subject, start, recording.episode.commands, label, last)


def _notes(plan: Plan, states: list[Rehearsal], left_out: list[LeftOut]) -> Iterator[str]:
    if not any(plan.starts.values()):
        first = left_out[0]
        raise InputError(
            f"No start is left to rank: {states.count('fails')} left out because their own successful demonstration "
            f"fails in imagination, and {states.count('refused')} refused. '{first.start}': {first.reason} "
            + (f"{plan.out / FOLDER} has pictures of what the model could move." if "fails" in states else "")
        )
    if fails := states.count("fails"):
        yield (
            f"Left out of the ranking: {fails:,} of the {counted(fails + states.count('succeeds'), 'start')} with a "
            "successful demonstration, which fails in imagination."
        )
    if refused := states.count("refused"):
        yield f"Left out of the ranking: {counted(refused, 'start')} that the model refuses."
    for subject in (subject for subject, starts in plan.starts.items() if not starts):
        yield f"Task '{subject.task.name}' has no start left, so the ranking says nothing about it."
    if unchecked := states.count("unchecked"):
        yield f"Kept unchecked: {counted(unchecked, 'start')} whose recording is not judged a success at its task."
