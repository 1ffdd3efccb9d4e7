"""`python team_of_two.py DATA CACHE OUT` trains each of `RUNS` in two processes, and one again with a stop."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch.distributed.tensor import DTensor

from physeval_model.training.learner import Learner
from physeval_model.training.loop import train
from physeval_model.training.recipe import default_recipe
from small_runs import LARGE, LORA, SHORT, TINY

FULL = replace(default_recipe(LARGE, 2), steps=(3, 3), learning_rate=1e-3, round_steps=2, reuse=1, video_steps=0)
RUNS = {
    "muon": (TINY, replace(SHORT, steps=(3, 3), round_steps=2, bf16=False)),
    "lora": (TINY, replace(LORA, steps=(2, 2), rollout_chunks=2, bf16=False)),
    "full": (LARGE, replace(FULL, micro_batch=3, rollout_chunks=2, video_steps=6)),
}
EXCERPTS_A_LESSON = 2
"""So that both processes have lessons."""


def member(rank, data, cache, out):
    from physeval_model.codecs.motion import course

    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1")
    os.environ.update(LOCAL_WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{out}/meeting", rank=rank, world_size=2)
    course.LARGEST_LESSON, step = EXCERPTS_A_LESSON, Learner.step

    def step_on_half(learner, *inputs):
        weight = learner.model.network.trunk.blocks[0].ffn.net["2"].weight
        assert isinstance(weight, DTensor) and 2 * weight.to_local().numel() == weight.numel()
        return step(learner, *inputs)

    Learner.step = step_on_half
    for name, (config, recipe) in RUNS.items():
        train(config, recipe, data, out / name, cache=cache)
    # At first, only one of the two runs out of time.
    for minutes in (0 if rank else None), None:
        train(LARGE, replace(RUNS["full"][1], video_steps=0), data, out / "stopped", minutes, cache=cache)
        if rank == 0 and not (out / "halfway").exists():
            shutil.copytree(out / "stopped", out / "halfway")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    # Forked, so that torch is imported once.
    torch.multiprocessing.start_processes(member, tuple(map(Path, sys.argv[1:])), nprocs=2, start_method="fork")
