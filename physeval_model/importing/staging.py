"""Reading and checking one recording, into a folder that is no part of the data yet."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.from_aloha import read_aloha
from physeval_model.importing.from_bag import read_bag
from physeval_model.importing.from_lerobot import read_lerobot
from physeval_model.importing.limit_check import Contradiction, check_limits, note_speeds
from physeval_model.importing.motion_check import check_motion
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Ledger, Reading
from physeval_model.importing.report import Entry
from physeval_model.importing.sources import Recording
from physeval_model.importing.still_views import first_views
from physeval_model.recordings.episode import Episode, EpisodeInfo, write_episode
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.recordings.start import write_start
from physeval_model.robot.robot import Robot
from physeval_model.whole_files import write_whole
from physeval_model.world import Start

EPISODE, ENTRY, START, FOOTAGE = "episode.staged", "entry.json", "starts", "footage"


@dataclass(frozen=True)
class Stager:
    robot: Robot
    """With the overrides applied."""
    overrides: Overrides

    def __call__(self, recording: Recording, entry: Entry, folder: Path) -> Entry:
        """The entry, filled in. Whatever is wrong with a recording ends up there, and stops no other."""
        shutil.rmtree(folder, ignore_errors=True)
        entry, ledger = entry.model_copy(), Ledger()
        try:
            _stage(self.robot, self.overrides, recording, entry, folder, ledger)
        except Contradiction as error:
            entry.error, entry.motion = f"{error} (--no-check imports it as it is.)", "contradicts"
        except InputError as error:
            entry.error = str(error)
        except Exception as error:  # damaged files fail in more ways than their libraries document
            entry.error = f"It cannot be imported: {type(error).__name__}: {error}"
        entry.dropped, entry.notes = dict(ledger.dropped), ledger.notes
        if entry.error:
            shutil.rmtree(folder, ignore_errors=True)
        else:
            write_whole(folder / ENTRY, entry.model_dump_json().encode())
        return entry

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads the robot for itself."""
        return _reopened, (self.robot.profile_path, self.overrides)


def _reopened(profile: Path, overrides: Overrides) -> Stager:
    return Stager(overrides.applied(Robot(profile, draft=True)), overrides)


def _stage(
    robot: Robot, overrides: Overrides, recording: Recording, entry: Entry, folder: Path, ledger: Ledger
) -> None:
    footage = folder / FOOTAGE
    if recording.episode:
        reading = read_lerobot(recording.episode, robot, overrides, footage, ledger)
    else:
        reading = (read_bag if recording.kind == "bag" else read_aloha)(
            recording.path, robot, overrides, footage, ledger
        )
    if len(reading.joints) < 2:
        raise InputError("Its joint states and its pictures do not last one step together.")
    if not (cameras := filmed_cameras(footage)):
        causes = [*ledger.notes, *(f"Dropped {count} {why}." for why, count in ledger.dropped.items())]
        raise InputError(" ".join(["It has no pictures for any of the profile's cameras.", *causes]))
    if overrides.check:
        check_limits(robot, reading)
        entry.motion = "agrees" if check_motion(robot, reading, footage, overrides) else "not judged"
    else:
        ledger.note("The mapping was not checked (--no-check).")
    note_speeds(robot, reading, ledger)
    episode = _episode(robot, reading, entry, ledger)
    views = first_views(episode, footage, ledger)
    for name, lens in robot.lenses.items():
        if name in views and (size := views[name].rgb.shape[1::-1]) != lens.raw.size:
            ledger.note("Camera {} is {}×{}, but its camera_info is for {}×{}.".format(name, *size, *lens.raw.size))
    write_start(Start(dict(zip(robot.joint_names, reading.joints[0], strict=True)), views), folder / START)
    write_episode(episode, folder / EPISODE)
    entry.seconds, entry.depth = round(episode.stamps_s[-1], 3), [name for name in cameras if cameras[name]]
    entry.cameras = {name: reading.cameras[name] for name in cameras}
    arrays = episode.joints, episode.commands, *(view.rgb for view in views.values())
    entry.content = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
    entry.task, entry.success, _ = reading.labels


def _episode(robot: Robot, reading: Reading, entry: Entry, ledger: Ledger) -> Episode:
    silent = np.isnan(reading.commands).all(axis=0)
    if uncommanded := np.array(robot.joint_names)[silent].tolist():
        which = "" if silent.all() else f" for {', '.join(uncommanded)}"
        ledger.note(f"No commands are recorded{which}. The next states stand for them, which hides lag and grip.")
    info = EpisodeInfo(
        profile="../profile.yaml",
        start=f"../{START}/{entry.name}",
        footage=f"../{FOOTAGE}/{entry.name}",
        source=entry.fingerprint,
        joint_names=list(robot.joint_names),
        instruction=reading.labels.instruction,
        uncommanded=uncommanded,
    )
    commands = np.where(silent, reading.joints[1:], reading.commands)
    return Episode(info, robot.period_s * np.arange(len(reading.joints)), commands, reading.joints)
