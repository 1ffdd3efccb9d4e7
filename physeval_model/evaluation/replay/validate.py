"""A model against a folder of recordings."""

import contextlib
import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.replay import tallies
from physeval_model.evaluation.replay.replayer import Job, Measured, Replayer, Setup
from physeval_model.evaluation.replay.request import Request, resolve
from physeval_model.evaluation.replay.store import check_folder, write_check
from physeval_model.evaluation.statistics.checks import Check
from physeval_model.evaluation.statistics.wording import counted
from physeval_model.evaluation.study.jobs import LOG, LOOPBACK, VIDEO, Subject
from physeval_model.evaluation.study.servers import Server
from physeval_model.evaluation.study.store import file_name, locked
from physeval_model.evaluation.study.turn import say
from physeval_model.policies.policy import PolicyError
from physeval_model.processes import in_processes
from physeval_model.robot.robot import Robot

VIDEOS = "side_by_side"


def validate(request: Request) -> Check:
    """Replay the held-out recordings, and keep the result as the model's last with this profile."""
    run = resolve(request)
    stored = check_folder(run.setting.model_digest, run.robot)
    out = (request.out or stored).absolute()
    setup = Setup(run.setting, run.device, request.seed, out, run.policy)
    jobs = list(_jobs(request, run.paths, run.subjects))
    with locked(out), _served(setup) as setup:
        # A policy's process is forked, which only a fresh worker can do safely.
        replays = in_processes(_Replays(setup), zip(jobs), run.workers, fresh=bool(setup.policy))
        done = dict(tqdm(replays, "Replaying", len(jobs), unit="episode", mininterval=2))
        measured = [one for job in jobs if isinstance(one := done[job.name], Measured)]
        refused = {job.name: reason for job in jobs if isinstance(reason := done[job.name], str)}
        if not measured:
            raise InputError(f"Of {counted(len(jobs), 'recording')}, none could be replayed. {refused[jobs[0].name]}")
        overall = tallies.tally(measured)
        tasks = sorted({one.row.task for one in measured})
        seen = f"Left out: {counted(len(run.learned_from), 'held-out recording')} that the model was trained on."
        check = Check(
            **dict(overall),
            model=run.model,
            profile=str(run.robot.profile_path),
            episodes_from=str(request.episodes_from.absolute()),
            date=datetime.date.today().isoformat(),
            folder=str(out),
            tasks={task: tallies.tally([one for one in measured if one.row.task == task]) for task in tasks},
            horizon=tallies.horizon(measured),
            policy=tallies.action_gaps(run.policy.name, measured) if run.policy else None,
            refused=refused,
            notes=[*tallies.notes(overall, measured), *([seen] if run.learned_from else [])],
            replays=[one.row for one in measured],
        )
        write_check(check, out)
    try:
        write_check(check, stored)
    except OSError as error:
        say(f"Reports will not carry this result: cannot write in {stored} ({error.strerror}). Set PHYSEVAL_HOME.")
    return check


def _jobs(request: Request, paths: Mapping[str, Path], subjects: Mapping[str, Subject]) -> Iterator[Job]:
    counts = Counter[str]()
    for name, subject in subjects.items():
        counts[subject.task.name] += 1
        if (count := counts[subject.task.name]) <= (request.episodes or count):
            stem = name if file_name(name) == name else f"{file_name(name)}-{digest(name)[:8]}"
            video = f"{VIDEOS}/{stem}{VIDEO}" if request.videos else None
            yield Job(name, paths[name], subject, count <= request.pictured, video)


@contextlib.contextmanager
def _served(setup: Setup) -> Iterator[Setup]:
    if not (setup.policy and setup.policy.server):
        yield setup
        return
    with contextlib.closing(Server(setup.policy, setup.out / f"server{LOG}", setup.setting.load_timeout_s)) as server:
        try:
            address = server.address(LOOPBACK)
        except PolicyError as error:
            raise InputError(f"Policy '{setup.policy.name}': {error}") from error
        yield replace(setup, address=address)


@dataclass
class _Replays:
    """Its replayer is made in the process that uses it."""

    setup: Setup

    def __call__(self, job: Job) -> tuple[str, Measured | str]:
        return self._replayer.replay(job)

    @cached_property
    def _replayer(self) -> Replayer:
        return Replayer(self.setup, Robot(self.setup.setting.profile))
