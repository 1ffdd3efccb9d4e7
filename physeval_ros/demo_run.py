"""The demo's course: the node and the policy as processes, then verdicts and a video from the bags."""

import itertools
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.policies.perceive_and_plan import Settings
from physeval_model.processes import ONE_THREAD
from physeval_model.recordings.start import read_start, write_png
from physeval_model.recordings.video import Video
from physeval_model.robot.robot import Robot
from physeval_model.tasks import TASK_NAMES, Task, read_task
from physeval_model.world import Start
from physeval_ros.client import RobotClient
from physeval_ros.demo_bag import read_recording
from physeval_ros.demo_film import FRAMES_PER_PICTURE, Film
from physeval_ros.main import STOP_SIGNALS
from physeval_ros.options import OWN_CLIENT, Options
from physeval_ros.process import SimProcess, private_domain

MAX_REPLAY_ERROR = 1e-3


@dataclass(frozen=True)
class Episode:
    task_source: str
    task: Task
    start: Start
    aim_error_cm: float

    @property
    def caption(self) -> str:
        return self.task.instruction + (f" The aim is {self.aim_error_cm:g} cm off." if self.aim_error_cm else "")


def read_episode(text: str, aim_error_cm: float) -> Episode:
    """`START` or `TASK=START`."""
    task, _, name = text.strip().rpartition("=")
    if not name:
        raise InputError(f"--starts has an entry with no start in it: '{text}'.")
    start = read_start(name)
    if not task and (task := Path(name).name.partition("_")[0]) not in TASK_NAMES:
        raise InputError(f"Start '{name}' is not named after a task ({', '.join(TASK_NAMES)}). Write TASK={name}.")
    Settings(aim_error_cm / 100)  # refuses a bad one before any process starts
    return Episode(task, read_task(task), start, aim_error_cm)


def read_description(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the robot description: {error}") from error
    if not text.strip():
        raise InputError(f"The robot description {path} is empty.")
    return text


def run_demo(episodes: Sequence[Episode], options: Options, out: Path) -> None:
    robot = Robot(options.profile, options.robot_description)
    folder = _new_folder(out)
    try:
        with _signals_interrupt(), private_domain() as domain:
            print(f"Starting the robot in the {options.world} world, on this machine only, in ROS domain {domain}.")
            start, task = episodes[0].start.name, episodes[0].task_source
            _perform(episodes, replace(options, start=start, task=task, record=str(folder), **OWN_CLIENT))
    finally:
        with suppress(OSError):
            folder.rmdir()  # only if nothing was recorded
    _review(episodes, options, robot, folder)


def _perform(episodes: Sequence[Episode], options: Options) -> None:
    with SimProcess(options) as sim, RobotClient(check=sim.check) as client:
        for number, episode in enumerate(episodes):
            print(f"Episode {number}: {episode.caption}", flush=True)
            if number and (answer := client.reset(episode.start.name, task=episode.task_source)).message:
                raise InputError(answer.message)
            _run_policy(episode, options.profile, sim)
        if sim.stop():
            sim.check()


def _run_policy(episode: Episode, profile: str, sim: SimProcess) -> None:
    flags = f"--task={episode.task_source}", f"--profile={profile}", f"--aim-error-cm={episode.aim_error_cm}"
    command = [sys.executable, "-m", "physeval_ros.demo_policy", *flags]
    # The policy has little to compute, and idle threads that spin would take a core from the robot.
    environment = os.environ | ONE_THREAD
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment, text=True) as policy:
        try:
            while policy.returncode is None:
                sim.check()
                with suppress(subprocess.TimeoutExpired):
                    _, errors = policy.communicate(timeout=0.1)
        finally:
            policy.kill()
    if policy.returncode:
        raise InputError(f"The policy ended with status {policy.returncode}:\n{errors.strip()}")


def _review(episodes: Sequence[Episode], options: Options, robot: Robot, folder: Path) -> None:
    print("\nJudging each episode by its last frames, and drawing the video.\n")
    print(f"{'episode':<9}{'task':<10}{'start':<12}{'aim off':<9}{'frames/s':<10}{'verdict':<9}why", flush=True)
    world = ImaginedWorld(robot, options.model) if options.world == "imagined" else None
    rows, notes = [], []
    with Video(folder / "demo.mp4", robot.profile.rate_hz / FRAMES_PER_PICTURE) as video:
        for number, (episode, bag) in enumerate(zip(episodes, sorted(folder.glob("episode_*")), strict=True)):
            recording = read_recording(bag, robot)
            verdict = judge(robot, episode.task, recording.last_views, recording.joints[-1])
            word, start = "success" if verdict.success else "failure", Path(episode.start.name).name
            print(
                f"{number:<9}{episode.task.name:<9} {start:<11} {f'{episode.aim_error_cm:g} cm':<9}"
                f"{recording.rate_hz:<10.0f}{word:<9}{verdict.reason}",
                flush=True,
            )
            film = Film(robot, recording, episode.start, world)
            for picture in film.pictures(episode.caption, f"{word.capitalize()}. {verdict.reason}"):
                video.add(picture)
            if (frame := film.after_grasp()) is not None:
                write_png(folder / f"grasp_{number:04d}.png", film.picture(frame, episode.caption))
            if film.replay_error > MAX_REPLAY_ERROR:
                notes.append(f"The control images of episode {number} come from a replay that differs from its bag.")
            about = {"bag": bag.name, "task": episode.task.name, "start": start, "aim_error_cm": episode.aim_error_cm}
            rows.append(about | vars(verdict) | {"frames_per_s": round(recording.rate_hz, 1)})
    (folder / "verdicts.json").write_text(json.dumps(rows, indent=1) + "\n")
    print("", *notes, f"Video: {folder / 'demo.mp4'}", f"Bags:  {folder}/episode_*", sep="\n")


def _new_folder(out: Path) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            with suppress(FileExistsError):
                (folder := out / f"run_{number:04d}").mkdir()
                break
    except OSError as error:
        raise InputError(f"Cannot write into {out}: {error.strerror}.") from error
    return folder


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """So that `kill` and a closed terminal end the children too, as Ctrl-C does."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
