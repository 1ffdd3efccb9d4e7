"""Runs those episodes of a plan that its folder does not hold yet."""

import contextlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from physeval_model.errors import InputError
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.evaluation.study.jobs import LOG, Batch, Failure, Photograph, Played, Record, Side, Slot
from physeval_model.evaluation.study.plan import Plan
from physeval_model.evaluation.study.pool import Pool, Resources
from physeval_model.evaluation.study.servers import Server
from physeval_model.evaluation.study.store import Store, file_name, locked
from physeval_model.evaluation.study.turn import Turn, bar
from physeval_model.policies.policy import PolicyError
from physeval_model.world import Start

ROS_CORES = 2
"""One for the node, and one for a policy that runs beside it."""


@contextlib.contextmanager
def open_runner(plan: Plan, resources: Resources) -> Iterator["Runner"]:
    with locked(plan.out), Pool(plan.setting, resources) as pool:
        runner = Runner(plan, pool)
        runner.make_starts()
        yield runner


class Runner:
    def __init__(self, plan: Plan, pool: Pool) -> None:
        self._plan, self.pool, self.store = plan, pool, Store(plan.out, plan.robot)

    def make_starts(self) -> None:
        waiting = deque(job for job in self._plan.photographs if not job.folder.is_dir())
        with bar("Starts", "start", len(waiting), 0) as progress:
            for job, event in self.pool.run(lambda: waiting.popleft() if waiting else None):
                assert isinstance(job, Photograph)
                if isinstance(event, Start):
                    self.store.write_start(event, job.folder)
                    progress.update()
                elif isinstance(event, Failure) and event.is_lost:
                    waiting.append(job)
                elif isinstance(event, Failure):
                    raise InputError(f"The twin could not make start {job.folder.name}. {event.reason}")

    def play(self, side: Side, filmed: bool = False, sources: Mapping[Slot, Slot] | None = None) -> dict[Slot, Record]:
        """All of a side's episodes; or those in `sources`, each with the commands of the episode that it maps to."""
        slots = self._plan.slots(side) if sources is None else list(sources)
        return self._play_casts({side: slots}, [side] if filmed else [], sources or {})[side]

    def play_sides(self, sides: Sequence[Side], filmed: Sequence[Side] = ()) -> dict[Side, dict[Slot, Record]]:
        """As `play` for each side, but a policy's server is started only once for all of them."""
        return self._play_casts({side: self._plan.slots(side) for side in sides}, filmed, {})

    def _play_casts(
        self, slots: Mapping[Side, Sequence[Slot]], filmed: Sequence[Side], sources: Mapping[Slot, Slot]
    ) -> dict[Side, dict[Slot, Record]]:
        records: dict[Slot, Record] = {}
        for soloist in [None, *(entrant for entrant in self._plan.entrants if entrant.plays_alone)]:
            with self._server(soloist) as server:
                for side, of_side in slots.items():
                    own = [s for s in of_side if (s.entrant is soloist if soloist else not s.entrant.plays_alone)]
                    turn = Turn(self.store, own, side in filmed, sources)
                    self._play_turn(turn, len(own), side, soloist, server)
                    records |= turn.records
        return {side: {slot: records[slot] for slot in of_side} for side, of_side in slots.items()}

    @contextlib.contextmanager
    def _server(self, entrant: Entrant | None) -> Iterator[Server | None]:
        if not (entrant and entrant.server):
            yield None
            return
        log = self._plan.out / "servers" / f"{file_name(entrant.name)}-{entrant.identity[:16]}{LOG}"
        with contextlib.closing(Server(entrant, log, self._plan.setting.load_timeout_s)) as server:
            yield server

    def _play_turn(self, turn: Turn, total: int, side: Side, soloist: Entrant | None, server: Server | None) -> None:
        def next_batch() -> Batch | None:
            while (batch := turn.next_batch(self.pool.size)) and server and len(batch.recorded) < len(batch.slots):
                try:
                    return replace(batch, address=server.address(self.pool.host()))
                except PolicyError as error:
                    turn.forgo(batch, str(error))
            return batch

        title = f"{side.capitalize()}, {soloist.name}" if soloist else side.capitalize()
        with bar(title, "episode", total, total - len(turn.due)) as progress:
            for job, event in self.pool.run(next_batch, ROS_CORES if soloist and soloist.ros else 1):
                assert isinstance(job, Batch)
                if isinstance(event, Played):
                    turn.keep(event)
                elif isinstance(event, Failure):
                    turn.recover(job, event)
                progress.update(total - len(turn.due) - progress.n)
