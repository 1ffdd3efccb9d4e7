"""One training run, from demonstrations to three checkpoints, and their success in the twin."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from physeval_model.errors import InputError
from physeval_model.evaluation.cloning.demonstrations import demonstrate, open_twin
from physeval_model.evaluation.cloning.imitation import imitate
from physeval_model.policies.learned import CHECKPOINTS, load_policy
from physeval_model.policies.learned.checkpoint import Card, Checkpoint
from physeval_model.policies.learned.policy import check_robot
from physeval_model.policies.policy import play
from physeval_model.processes import in_processes
from physeval_model.twin.scenes import check_grippers, check_task
from physeval_model.twin.starts import make_start

PACES = {
    "place": 0.9,
    "stack": 1.1,
    "push": 1.7,
    "bowl": 0.32,
    "handover": 0.011,
    "bar": 0.017,
    "topple": 0.017,
    "pour": 0.27,
}
"""A forgiving task is taught more slowly, so that no checkpoint has mastered one task and not begun another."""


@dataclass(frozen=True)
class Recipe:
    profile: str
    tasks: tuple[str, ...]
    episodes: int
    steps: tuple[int, int, int]
    """After which each of the checkpoints is saved."""
    seed: int

    def __post_init__(self) -> None:
        if not 0 < self.steps[0] < self.steps[1] < self.steps[2]:
            raise InputError(f"The checkpoints' steps must be positive and rising, not {self.steps}.")
        if not 0 <= self.seed < 2**64:
            raise InputError(f"A seed must be a whole number from 0 to 2^64 − 1, not {self.seed}.")
        robot = open_twin(self.profile).robot
        check_robot(robot)
        for task in self.tasks:
            check_task(task)
            check_grippers(robot, task)


def train_checkpoints(recipe: Recipe, out: Path, workers: int | None = None) -> list[Path]:
    paths = [out / f"{name}.safetensors" for name in CHECKPOINTS]
    if present := [path for path in paths if path.exists()]:
        raise InputError(f"{present[0]} exists. Choose another folder, or delete its checkpoints.")
    out.mkdir(parents=True, exist_ok=True)
    jobs = ((recipe.profile, recipe.tasks, recipe.seed, number) for number in range(recipe.episodes))
    made = dict(tqdm(in_processes(demonstrate, jobs, workers), "Demonstrating", recipe.episodes, mininterval=1))
    looks = [look for number in sorted(made) for look in made[number]]

    threads = torch.get_num_threads()
    # Sums then have one order, and the weights do not depend on the number of cores.
    torch.set_num_threads(1)
    try:
        networks = imitate(looks, [PACES[task] for task in recipe.tasks], recipe.seed)
        for step in tqdm(range(1, recipe.steps[-1] + 1), "Training", mininterval=1):
            network = next(networks)
            if step in recipe.steps:
                card = Card(tasks=recipe.tasks, episodes=recipe.episodes, seed=recipe.seed, step=step)
                Checkpoint(card, network).save(paths[recipe.steps.index(step)])
    finally:
        torch.set_num_threads(threads)
    return paths


def successes(profile: str, checkpoints: Sequence[str | Path], task: str, seed: int) -> tuple[str, list[bool]]:
    """The twin's truth for each checkpoint, from a start that no training uses."""
    twin, truths = open_twin(profile), []
    start = make_start(twin.robot, task, seed)
    for checkpoint in checkpoints:
        play(load_policy(checkpoint, twin.robot, task), twin, start)
        truths.append(twin.truth()[0].success)
    return task, truths
