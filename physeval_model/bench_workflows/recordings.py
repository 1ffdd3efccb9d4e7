"""`import` and `calibrate`, on a few of the practice cell's recordings under many names."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from physeval_model.bench_workflows.rows import Row, growth
from physeval_model.calibration.run import calibrate
from physeval_model.errors import InputError
from physeval_model.importing.folder import EPISODES
from physeval_model.importing.run import Import
from physeval_model.processes import in_processes
from physeval_model.robot.robot import Robot
from physeval_model.twin.cell.folder import Cell, digest
from physeval_model.twin.cell.rig import ROUGH_FILE, portable_urdf

TASKS = "place", "stack", "bowl"
USUAL_EPISODES = 30


def recording_rows(scratch: Path, names: Collection[str]) -> Iterator[Row]:
    folder, description = scratch / "cell", portable_urdf(None)
    cell = Cell(urdf=digest(description), tasks=TASKS, seed=1, width=640, camera_hz=10)
    cell.open(folder, description)
    list(in_processes(cell.record, [(folder, index) for index in range(len(TASKS))]))
    robot, data = Robot(folder / ROUGH_FILE, draft=True), scratch / "data"
    _import(robot, folder / "bags", data)
    if "import" in names:
        ready = partial(_ready_to_import, scratch, robot, sorted(folder.glob("bags/*/*.mcap")))
        yield growth("import", "Bags of three RGB-D cameras at 10 Hz, by one worker", len(TASKS), ready)
    if "calibrate" in names:
        ready = partial(_ready_to_calibrate, robot, sorted((data / EPISODES).iterdir()))
        ready(len(TASKS))()
        yield growth("calibrate", "Episodes of three RGB-D cameras", USUAL_EPISODES, ready)


def _ready_to_import(scratch: Path, robot: Robot, bags: list[Path], count: int) -> Callable[[], None]:
    """A copy is read, checked and written like any other recording, and passed over only at the end."""
    (folder := scratch / f"bags_{count}").mkdir()
    for number, bag in enumerate(islice(cycle(bags), count)):
        (folder / f"bag{number}.mcap").hardlink_to(bag)
    return partial(_import, robot, folder, scratch / f"imported_{count}")


def _import(robot: Robot, source: Path, out: Path) -> None:
    if refused := Import(held_out=0, workers=1).run(robot, [source], out).refused:
        raise InputError(f"A recording was refused, so `import` cannot be timed. {refused[0].error}")


def _ready_to_calibrate(robot: Robot, episodes: list[Path], count: int) -> Callable[[], None]:
    # Beside the originals' folder, since an episode names its footage by a relative path.
    folder = Path(tempfile.mkdtemp(dir=episodes[0].parents[1]))
    for number, episode in enumerate(islice(cycle(episodes), count)):
        shutil.copy(episode, folder / f"{number:04d}{episode.suffix}")
    return partial(_calibrate, robot, folder)


def _calibrate(robot: Robot, folder: Path) -> None:
    if refused := calibrate(str(robot.profile_path), [str(folder)], folder / "found.yaml").refused:
        raise InputError(f"A camera was refused, so `calibrate` cannot be timed. {next(iter(refused.values()))}")
