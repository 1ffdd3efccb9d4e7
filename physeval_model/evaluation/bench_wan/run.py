"""The whole benchmark."""

import gc
from collections.abc import Callable, Collection

import torch

from physeval_model.codecs.codec import Latent
from physeval_model.errors import InputError
from physeval_model.evaluation.bench_wan.chunk import count_operations, time_chunks
from physeval_model.evaluation.bench_wan.report import Report, TrainingStep
from physeval_model.evaluation.bench_wan.stopwatch import timed
from physeval_model.evaluation.bench_wan.work import Work, random_model
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.tokens import Tokens

START = "place"

Stepper = Callable[[Model, int, Tokens], tuple[Callable[[], Latent], int, int]]
"""For a stage and one sample: a training step, its batch and its LoRA rank."""


def run_bench(preset: str, wanted: Collection[str], steps: int, repeats: int, stepper: Stepper) -> Report:
    """On the GPU, if there is one. `wanted` has some of `operations`, `chunk` and `training`."""
    if preset not in (known := [name for name, config in PRESETS.items() if config.wan]):
        raise InputError(f"Preset '{preset}' is not one of {', '.join(known)}.")
    config, device = PRESETS[preset], torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if device.type == "cpu" and config.network.large and set(wanted) != {"operations"}:
        raise InputError(
            f"Timing {preset} needs a GPU, and torch finds none. "
            "Without one, give --only operations, or --preset wan-tiny."
        )
    robot, start = Robot(), read_start(START)
    shapes = Work.of(config, robot, start)
    report = Report(
        preset=preset,
        device=torch.cuda.get_device_name() if device.type == "cuda" else "the CPU",
        views=len(robot.cameras),
        frames=config.stride,
        tokens=len(shapes.tokens.positions),
        sampling_steps=steps,
    )
    if "operations" in wanted:
        report.tflop = count_operations(config, shapes, steps)
    # Before the chunks, whose compiled code holds on to memory.
    if "training" in wanted:
        report.training = [_training_step(random_model(config, device), s, shapes.on(device), stepper) for s in (0, 1)]
    if "chunk" in wanted:
        gc.collect()
        world = ImaginedWorld(robot, random_model(config, device), device.type, sampling_steps=steps)
        report.chunk = time_chunks(world, start, shapes.on(device), repeats)
    return report


def _training_step(model: Model, stage: int, work: Work, stepper: Stepper) -> TrainingStep:
    """The second, since the optimiser's state is made in the first. The VAE is on the GPU, as it is in a run."""
    if on_gpu := work.latents.is_cuda:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    step, batch, lora_rank = stepper(model, stage, work.tokens)
    seconds = [timed(step)[1] for _ in range(2)][-1]
    peak_gb = torch.cuda.max_memory_reserved() / 1e9 if on_gpu else None
    return TrainingStep(stage=stage + 1, batch=batch, lora_rank=lora_rank, seconds=seconds, peak_gb=peak_gb)
