"""Replaying one recording, and measuring all that can be measured on it."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.verdict import Verdict
from physeval_model.evaluation.pictures import MOMENTS
from physeval_model.evaluation.replay import spoiling
from physeval_model.evaluation.replay.actions import Gap, Viewer
from physeval_model.evaluation.replay.dreams import dream
from physeval_model.evaluation.replay.frames import FrameErrors, compare_frames
from physeval_model.evaluation.replay.positions import PositionError, position_errors
from physeval_model.evaluation.replay.recording import Recording
from physeval_model.evaluation.statistics.checks import Replayed
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.evaluation.study.jobs import Address, Setting, Subject
from physeval_model.evaluation.study.sides import Worlds
from physeval_model.evaluation.study.verdicts import Judges
from physeval_model.robot.robot import Robot
from physeval_model.world import Observation, Start


@dataclass(frozen=True)
class Setup:
    setting: Setting
    device: str
    seed: int
    out: Path
    policy: Entrant | None = None
    address: Address | None = None


@dataclass(frozen=True)
class Job:
    name: str
    path: Path
    subject: Subject
    pictured: bool
    """Whether its frames are compared and shown to the policy."""
    video: str | None
    """Where its video goes, if it is pictured or its outcomes differ."""


@dataclass
class Measured:
    row: Replayed
    duration_s: float
    positions: list[PositionError] = field(default_factory=list)
    untracked: str = ""
    frames: list[FrameErrors] = field(default_factory=list)
    gaps: list[dict[str, Gap] | str] = field(default_factory=list)


class Replayer:
    def __init__(self, setup: Setup, robot: Robot) -> None:
        self._setup, self._robot = setup, robot
        self._viewer = setup.policy and Viewer(robot, setup.policy, setup.setting, setup.device, setup.address)
        self._world, self._judges = Worlds(robot, setup.setting, setup.device).imagined, Judges(robot)

    def replay(self, job: Job) -> tuple[str, Measured | str]:
        """The episode's name, with its figures or the reason why it was refused."""
        if job.video:
            (self._setup.out / job.video).unlink(missing_ok=True)
        try:
            return job.name, self._measure(job)
        except InputError as error:
            return job.name, str(error)

    def _measure(self, job: Job) -> Measured:
        robot, recording = self._robot, Recording(job.path, self._robot)
        task = replace(job.subject.task, instruction=recording.info.instruction or job.subject.task.instruction)
        start = recording.start(task.instruction)
        row, dreamt = self._outcomes(job, recording, start)
        ends = np.linspace(0, len(recording.episode.commands), MOMENTS + 1).round().astype(int)[1:].tolist()
        differs = {row.recorded, row.imagined} == {True, False}
        video = job.video if recording.cameras and (job.pictured or differs) else None
        measured = Measured(row.model_copy(update={"video": video}), float(recording.episode.stamps_s[-1]))
        try:
            measured.positions = position_errors(robot, recording, start, dreamt, ends)
        except InputError as error:
            measured.untracked = str(error)
        if job.pictured or video:
            caption = f"Recorded: {_word(row.recorded)}. Imagined: {_word(row.imagined)}."
            path = self._setup.out / video if video else None
            measured.frames = compare_frames(robot, recording, start, dreamt, ends * job.pictured, path, caption)
        if self._viewer and job.pictured:
            for shot in recording.shots(ends, depth=True):
                if set(shot.photographs) == set(robot.cameras):
                    measured.gaps.append(self._viewer.gaps(task, self._setup.seed, shot, dreamt[shot.moment], start))
        return measured

    def _outcomes(self, job: Job, recording: Recording, start: Start) -> tuple[Replayed, list[Observation]]:
        robot, subject, episode = self._robot, job.subject, recording.episode
        real = self._judges.on_shot(subject, recording.last_shot()) if subject.is_judged else None
        row = Replayed(
            episode=job.name,
            task=subject.task.name,
            label=recording.info.success,
            judged=real.success if real else None,
            judged_reason=real.reason if real else "",
            imagined=None,
        )
        moved, opened = [], []
        if row.recorded and subject.is_judged:
            moved = spoiling.moved(robot, episode, 1 if zlib.crc32(episode.commands.tobytes()) % 2 else -1)
            opened = spoiling.held_open(robot, episode, subject.task.stated_goal)
        dreamt, *spoilt = dream(self._world, robot, start, [episode.commands, *moved, *opened], self._setup.seed)
        if (verdict := self._verdict(subject, dreamt)) is None:
            return row, dreamt
        # That a spoilt replay fails says nothing if the true one fails too.
        still = [bool((v := self._verdict(subject, run)) and v.success) for run in spoilt if verdict.success]
        found = {"moved": still[: len(moved)], "held_open": still[len(moved) :]}
        return row.model_copy(update={"imagined": verdict.success, "imagined_reason": verdict.reason, **found}), dreamt

    def _verdict(self, subject: Subject, run: list[Observation]) -> Verdict | None:
        return self._judges.verdict(subject, run[-1].views(), run[-1].joints) if subject.is_judged else None


def _word(success: bool | None) -> str:
    return "not judged" if success is None else "success" if success else "failure"
