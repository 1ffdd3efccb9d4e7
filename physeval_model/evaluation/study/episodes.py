"""Playing a batch of episodes in a worker, and judging each as it ends."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from physeval_model.evaluation.judges.last_frames import last_frames_folder, write_last_frames
from physeval_model.evaluation.outcome import NOT_JUDGED
from physeval_model.evaluation.replay.demonstrations import rehearse
from physeval_model.evaluation.report.film import write_film
from physeval_model.evaluation.study.adapters import RosAdapter, ros_adapter
from physeval_model.evaluation.study.entrants import OPENPI
from physeval_model.evaluation.study.isolation import PolicyProcess, Stuck
from physeval_model.evaluation.study.jobs import (
    FRAMES,
    LOG,
    SETTLING_S,
    VIDEO,
    Address,
    Batch,
    Demonstration,
    Played,
    Record,
    Rehearsed,
    Setting,
    Slot,
)
from physeval_model.evaluation.study.nursery import Nursery
from physeval_model.evaluation.study.sides import Worlds
from physeval_model.evaluation.study.verdicts import Judges
from physeval_model.policies.policy import Policy, PolicyError, Replay, Run, play_together
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk, Observation, Size, View, World


class Hosted(Policy):
    """One episode of a policy in another process."""

    def __init__(
        self, process: PolicyProcess, slot: Slot, setting: Setting, address: Address | None, first_views: dict
    ) -> None:
        self._process, self._slot, self._setting, self._address = process, slot, setting, address
        self._first_views = first_views
        self._shown: list[Observation] = []
        self.run: Run

    def act(self, observation: Observation) -> Chunk | None:
        is_openpi, limit = self._slot.entrant.module == OPENPI, "timeout_s"
        if is_openpi and self.run.sent >= len(self.run.observations):
            # Its actions are offsets from the joints that it is shown, so old joints would jerk the arms back.
            return np.empty((0, len(observation.joints)))
        if not self._shown:
            self._process.begin(self._slot.subject.task, self._slot.seed, self._address)
            # A server compiles its network for its first answer.
            limit = "load_timeout_s" if is_openpi or self._address else limit
        self._shown.append(observation)
        asked = len(self._shown) - 1, self.run.sent, observation.joints
        return self._process.ask("act", asked, getattr(self._setting, limit), limit, self._draw)

    def _draw(self, turn: int, cameras: Sequence[str], size: Size | None) -> dict[str, View]:
        if turn:
            return self._shown[turn].views(cameras, size)
        # All episodes of a batch begin with the same pictures.
        for name in cameras:
            if (name, size) not in self._first_views:
                self._first_views[name, size] = self._shown[0].views([name], size)[name]
        return {name: self._first_views[name, size] for name in cameras}


class Player:
    """It keeps its worlds, judges and policies' processes from batch to batch, and nothing of any episode."""

    def __init__(
        self, robot: Robot, setting: Setting, nursery: Nursery, device: str, environment: Mapping[str, str]
    ) -> None:
        """`environment` is the user's, without what a worker sets for itself."""
        self._robot, self._setting, self._nursery, self._environment = robot, setting, nursery, environment
        self._settling_steps = round(SETTLING_S / robot.period_s)
        self._worlds = Worlds(robot, setting, device)
        self._processes: dict[str, PolicyProcess] = {}
        self._judges = Judges(robot)

    def play(self, batch: Batch) -> Iterator[Played]:
        world, start = self._worlds.open(batch.slots[0].side, batch.start)
        lanes: dict[str, list[Run]] = {}
        slots: dict[Run, Slot] = {}
        first_views: dict[tuple[str, Size | None], View] = {}
        for slot in batch.slots:
            if (commands := batch.recorded.get(slot.stem)) is not None:
                run = Run(Replay(commands), slot.seed)
            elif slot.entrant.ros:
                run, log = self._ros.play(world, start, slot, batch.address)
                played = self._conclude(slot, run, world, 0, batch.filmed)
                yield replace(played, files=played.files | {LOG: log.encode()})
                continue
            else:
                hosted = Hosted(self._process(slot), slot, self._setting, batch.address, first_views)
                run = hosted.run = Run(hosted, slot.seed, slot.subject.most_steps, self._settling_steps)
            slots[run] = slot
            # A process plays one episode at a time, so that none draws on another's random numbers.
            lanes.setdefault(slot.entrant.name, []).append(run)
        order = [run for lane in lanes.values() for run in lane]
        for run in play_together(world, start, list(lanes.values())) if lanes else ():
            if isinstance(run.policy, Hosted):
                try:
                    self._process(slots[run]).check_unchanged()
                except PolicyError as error:
                    run.error = error
            yield self._conclude(slots[run], run, world, order.index(run), batch.filmed)

    def rehearse(self, job: Demonstration) -> Rehearsed:
        return rehearse(self._worlds.imagined, self._judges, job)

    @cached_property
    def _ros(self) -> RosAdapter:
        return ros_adapter()(self._robot, self._setting, self._environment, self._settling_steps)

    def _process(self, slot: Slot) -> PolicyProcess:
        if (name := slot.entrant.name) not in self._processes:
            self._processes[name] = PolicyProcess(self._nursery, slot.entrant, self._setting.load_timeout_s)
        return self._processes[name]

    def _conclude(self, slot: Slot, run: Run, world: World, index: int, filmed: bool) -> Played:
        last, files, judged = run.observations[-1], {}, None
        views = {} if run.error or slot.side == "jittered" else last.views()
        verdict = self._judges.verdict(slot.subject, views, last.joints) if views else None
        result = asdict(verdict) if verdict else {"success": None, "reason": str(run.error or NOT_JUDGED)}
        result["judge"] = "learned" if slot.subject.judge else "goal"
        if slot.side in ("twin", "jittered") and not run.error:
            judged, truth = verdict.success if verdict else None, bool(world.truth()[index].success)  # type: ignore[attr-defined]
            if judged != truth:
                result = {"success": truth, "score": 100 if truth else None}
            result["judge"] = "truth"
        steps = len(run.observations) - 1
        filmed = filmed and (steps > 0 or not run.error)
        outcome = slot.outcome(**result, steps=steps, video=slot.stem + VIDEO if filmed else None)
        with tempfile.TemporaryDirectory(prefix="physeval-") as name:
            scratch = Path(name)
            if filmed:
                write_film(scratch / VIDEO, run.observations, self._robot.period_s)
                files[VIDEO] = (scratch / VIDEO).read_bytes()
            if views and slot.side == "imagined":
                write_last_frames(scratch, outcome, views)
                files |= {f"{FRAMES}/{p.name}": p.read_bytes() for p in last_frames_folder(scratch, outcome).iterdir()}
        record = Record(
            outcome=outcome,
            state="done" if run.error is None else "stuck" if isinstance(run.error, Stuck) else "error",
            policy_identity=slot.entrant.identity,
            judge_digest=slot.subject.judge_digest,
            judged=judged,
        )
        commands = np.reshape(run.commands[:steps], (steps, len(last.joints)))
        return Played(slot.stem, record, commands, np.array([moment.joints for moment in run.observations]), files)
