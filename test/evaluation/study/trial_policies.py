"""Policies as users write them, good and bad. Tests copy this file beside their study."""

import gc
import os
import random
import resource
import signal
import sys
import time
from pathlib import Path

import numpy as np
import torch

from physeval_model.policies.perceive_and_plan import PerceiveAndPlan
from physeval_model.world import Start


class Shaky:
    """The planner, with noise from all three global generators."""

    def __init__(self, robot, task, checkpoint, salt=0):
        with open("begun.txt", "a") as log:
            print(os.environ.get("RAY_RAYLET_PID", "local"), file=log)
        print("Chatter that must not reach stdout.")
        self.planner, self.noise = PerceiveAndPlan(robot, task), float(checkpoint.read_text()) * (1 + salt)

    def act(self, observation):
        while Path("pause").exists() and len(Path("begun.txt").read_text().splitlines()) > 2:
            time.sleep(0.05)
        while Path("meet").exists() and len(set(Path("begun.txt").read_text().split())) < 2:
            time.sleep(0.05)
        if (chunk := self.planner.act(observation)) is None:
            return None
        return chunk + self.noise * (random.random() + np.random.rand() - 2 * torch.rand(1).item())


def sway(rows):
    chunks = iter(np.split(0.01 * np.arange(24), 24 // rows))
    return lambda observation: next(({"left_joint1": chunk} for chunk in chunks), None)


def spy(observation):
    views = observation.views(["head"], (32, 24))
    assert views["head"].rgb.shape == (24, 32, 3) and "red" in observation.instruction
    gc.unfreeze()
    assert not any(type(thing) is Start for thing in gc.get_objects())


def raises(observation):
    if not Path("mended").exists():
        raise RuntimeError("out of memory")


def nan(observation):
    return observation.joints if observation.step < 4 else observation.joints * np.nan


def misshapen(observation):
    return np.zeros((5, 7))


def segfaults(observation):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)


def exits(observation):
    sys.exit(3)


def rests(observation):
    return None


def hangs_once(observation):
    if not Path("hung").exists():
        Path("hung").touch()
        time.sleep(1000)


def always_hangs(observation):
    with open("hangs.txt", "a") as log:
        print(os.getpid(), file=log)
    time.sleep(1000)


def overdraws(observation):
    observation.views(["ceiling"])
