"""The demo's course: the node and the policy as processes, and then the review."""

import itertools
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.processes import ONE_THREAD
from physeval_model.robot.robot import Robot
from physeval_ros.client import RobotClient
from physeval_ros.demo_inputs import Episode
from physeval_ros.demo_review import review
from physeval_ros.main import STOP_SIGNALS
from physeval_ros.options import OWN_CLIENT, Options
from physeval_ros.process import SimProcess, private_domain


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
    review(episodes, options, robot, folder)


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
