"""A whole import: every recording is read and checked, and then those that passed enter the folder."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from physeval_model.importing.folder import ImportedFolder, opened
from physeval_model.importing.outcomes import read_outcomes
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Labels
from physeval_model.importing.report import Entry, Report
from physeval_model.importing.sources import Recording, find_recordings
from physeval_model.importing.split import hold_out
from physeval_model.importing.staging import Stager
from physeval_model.processes import in_processes, usable_cores
from physeval_model.recordings.episode import read_info
from physeval_model.robot.robot import Robot

ENOUGH_CONTRADICTIONS = 5
"""With none that agrees, the rest are not even read."""
DOUBTED = "It shows no fault itself, but most recordings that could be judged contradict the mapping. Import it apart."
UNREAD = "Not read, since the first recordings all contradict the mapping."


@dataclass(frozen=True)
class Import:
    overrides: Overrides = field(default_factory=Overrides)
    outcomes: Path | None = None
    task: str | None = None
    held_out: float = 0.2
    seed: int = 0
    workers: int | None = None

    def run(self, robot: Robot, sources: Sequence[Path], out: Path) -> Report:
        robot = self.overrides.applied(robot)
        found, faults = find_recordings(sources)
        prints: dict[str, Recording] = {}
        for recording in found:
            prints.setdefault(recording.fingerprint(), recording)
        with opened(out, robot) as folder:
            report, names = folder.report, folder.named(prints)
            recordings = {names[fingerprint]: recording for fingerprint, recording in prints.items()}
            labels, report.notes = read_outcomes(self.outcomes, recordings) if self.outcomes and found else ({}, [])
            old, settings = {entry.name: entry for entry in report.imported}, self._settings(robot)
            for name in old.keys() & recordings.keys():
                self._fill_in(folder, old[name], labels.get(name, Labels()), settings)
            due = [
                Entry(source=str(recording), fingerprint=fingerprint, settings=settings, name=names[fingerprint])
                for fingerprint, recording in prints.items()
                if names[fingerprint] not in old
            ]
            with closing(self._staged(robot, folder, due, recordings)) as staged:
                entries = self._judged(staged, due)
            copies = len(found) - len(prints) + self._settle(folder, entries, labels)
            report.notes += [f"Recordings that are copies of others, and were passed over: {copies}."] * bool(copies)
            report.refused += [Entry(source=path, error=error) for path, error in faults.items()]
            folder.save()
            for entry in report.imported[len(old) :]:
                folder.admit(entry, labels.get(entry.name, Labels()).instruction)
        return report

    def _settle(self, folder: ImportedFolder, entries: list[Entry], labels: dict[str, Labels]) -> int:
        """Labels each, and enters it in the report as imported or refused. Returns how many were copies."""
        report, new = folder.report, []
        contents = {entry.content for entry in report.imported}
        for entry in entries:
            given = labels.get(entry.name, Labels())
            entry.task = given.task or self.task or entry.task
            entry.success = entry.success if given.success is None else given.success
            if not entry.error and (path := folder.is_in_the_way(entry.name)):
                entry.error = f"{path} is in the way, and is left as it is."
            if entry.error or entry.content in contents:
                folder.discard(entry.name)
            else:
                new.append(entry)
                # A copy could otherwise be held out while its original is trained on.
                contents.add(entry.content)
        hold_out(report.imported, new, self.held_out, self.seed)
        report.imported, report.new = report.imported + new, len(new)
        report.refused = [entry for entry in entries if entry.error]
        return len(entries) - len(new) - len(report.refused)

    def _settings(self, robot: Robot) -> str:
        """Not the calibration, which changes no number that is read."""
        told = self.overrides, robot.profile.wire, robot.profile.rate_hz, robot.joint_names, [*robot.profile.cameras]
        return hashlib.sha256(repr(told).encode()).hexdigest()[:16]

    def _staged(
        self, robot: Robot, folder: ImportedFolder, due: list[Entry], recordings: dict[str, Recording]
    ) -> Generator[Entry, None, None]:
        jobs = []
        for entry in due:
            if done := folder.resumed(entry):
                yield done
            else:
                jobs.append((recordings[entry.name], entry, folder.staged(entry.name)))
        # A worker takes seconds to start.
        workers = self.workers or max(1, min(usable_cores(), len(jobs) // 4))
        yield from in_processes(Stager(robot, self.overrides), jobs, workers)

    @staticmethod
    def _judged(staged: Iterable[Entry], due: list[Entry]) -> list[Entry]:
        """A mapping is the whole dataset's, so one that most recordings contradict is wrong for the quiet ones too."""
        done, votes = {}, Counter[str]()
        for entry in tqdm(staged, total=len(due), unit=" recordings", disable=None, leave=False):
            done[entry.name] = entry
            votes[entry.motion] += 1
            if votes["contradicts"] >= ENOUGH_CONTRADICTIONS and not votes["agrees"]:
                break
        if votes["contradicts"] > max(votes["agrees"], 1):
            for entry in done.values():
                if entry.motion != "agrees" or votes["contradicts"] >= ENOUGH_CONTRADICTIONS:
                    entry.error = entry.error or DOUBTED
        return [done.get(entry.name) or entry.model_copy(update={"error": UNREAD}) for entry in due]

    def _fill_in(self, folder: ImportedFolder, entry: Entry, given: Labels, settings: str) -> None:
        """An episode that is there already gains the labels that it lacks, and changes in nothing else."""
        info = read_info(folder.episode(entry.name))
        own, given = Labels(info.task, info.success, info.instruction), given._replace(task=given.task or self.task)
        filled = Labels(
            own.task or given.task,
            given.success if own.success is None else own.success,
            own.instruction or given.instruction,
        )
        entry.task, entry.success, entry.held_out = filled.task, filled.success, info.held_out
        if filled != own:
            folder.label(entry, filled.instruction, folder.episode(entry.name))
        differs = any(new not in (None, "", kept) for new, kept in zip(given, filled, strict=True))
        note = "Some episodes were imported with other labels or settings, and are left as they are. Use a new --out."
        if (differs or entry.settings != settings) and note not in folder.report.notes:
            folder.report.notes.append(note)
