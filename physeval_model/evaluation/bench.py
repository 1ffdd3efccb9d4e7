"""Timing PhysEval beside the libraries that a user would otherwise take, on one pick-and-place."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel

from physeval_model.evaluation import bench_contact, bench_motion, bench_network
from physeval_model.imagination.open_loop import replay
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.processes import usable_cores
from physeval_model.robot.robot import Robot
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import make_start
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Chunk, Size, Start, World

TASK, SEED = "place", 0
CHUNK_FRAMES = 8
WARM_UP_STEPS = 8


class Comparison(BaseModel):
    name: str
    speedup: float
    ours_ms: float
    baseline_ms: float
    baseline: str
    work: str
    """What both times are for."""


class Report(BaseModel):
    robot: str
    model: str
    cores: int
    cameras: dict[str, Size]
    comparisons: list[Comparison]

    def __str__(self) -> str:
        cameras = ", ".join(f"{name} {width}×{height}" for name, (width, height) in self.cameras.items())
        rows = [
            f"{c.name:<26}{c.ours_ms:>9.2f}{c.baseline_ms:>13.2f}{c.speedup:>8.1f}×  {c.work}; {c.baseline}"
            for c in self.comparisons
        ]
        title = f"Robot {self.robot}, model {self.model}, {self.cores} cores; {cameras}"
        return "\n".join([title, f"{'':<26}{'ours, ms':>9}{'baseline, ms':>13}{'speedup':>9}", *rows])


def run_bench(robot: Robot, model: str, size: Size | None, seconds: float) -> Report:
    imagined, twin, start = ImaginedWorld(robot, model), TwinWorld(robot), make_start(robot, TASK, SEED)
    # The imagined world casts no shadows, so the twin does not pay for any.
    layout = read_layout(start).model_dump(mode="json")
    layout["look"]["shadows"] = False
    start = replace(start, layout=layout)
    targets = attempt(robot, start, TASK, np.random.default_rng(SEED), sloppiness=0)
    cameras = robot.select_cameras(None, size)
    twin.reset([start], [SEED])
    joints = np.array([moment.joints for moment in replay(twin, targets)])
    # The chunk ends as the fingers close, where the contact images have most to show.
    openings = joints[:, [gripper.joint for gripper in robot.grippers]].sum(axis=1)
    grasp = max(int(np.diff(openings).argmin()) + 1, CHUNK_FRAMES)
    spread = joints[np.linspace(0, len(joints) - 1, CHUNK_FRAMES).astype(int)]

    call = bench_network.middle_call(imagined, start, targets)
    worlds = [partial(_episode, world, start, targets, size) for world in (imagined, twin)]
    for world in imagined, twin:
        _episode(world, start, targets[:WARM_UP_STEPS], size)
    work = f"a step with {len(cameras)} RGB-D views, the mean of {len(targets)}"
    comparisons = [_compared("step", work, "the MuJoCo twin", *_medians(worlds, seconds))]

    def race(work: str, share: int, ours: Callable[[], Any], baselines: dict[str, tuple[str, Callable]]) -> None:
        runs = [ours, *(run for _, run in baselines.values())]
        for run in runs:
            run()
        ours_s, *theirs = _medians([partial(_timed, run) for run in runs], seconds)
        for (name, (baseline, _)), theirs_s in zip(baselines.items(), theirs, strict=True):
            comparisons.append(_compared(name, work, baseline, ours_s / share, theirs_s / share))

    race("one view of the robot", len(spread) * len(cameras), *bench_motion.contenders(robot, start, spread, cameras))
    work = f"both images, {CHUNK_FRAMES} frames, {len(cameras)} views"
    race(work, 1, *bench_contact.contenders(robot, start, joints[grasp - CHUNK_FRAMES : grasp + 1], cameras))
    work = f"a forward pass, {call[0].shape[0]}×{call[0].shape[1]} tokens"
    race(work, 1, *bench_network.contenders(imagined.model, call))
    sizes = {name: camera.size for name, camera in cameras.items()}
    return Report(robot=robot.name, model=model, cores=usable_cores(), cameras=sizes, comparisons=comparisons)


def _episode(world: World, start: Start, targets: Chunk, size: Size | None) -> float:
    """Seconds a step. The reset and its picture are paid once an episode, and are left out on both sides."""
    world.reset([start], [SEED])[0].views(size=size)
    began = time.perf_counter()
    for moment in replay(world, targets):
        moment.views(size=size)
    return (time.perf_counter() - began) / len(targets)


def _timed(run: Callable[[], Any]) -> float:
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def _medians(timers: list[Any], seconds: float) -> Iterator[float]:
    """Each takes three turns with an equal share of the time, so that a busy spell does not fall on one alone."""
    times: list[list[float]] = [[] for _ in timers]
    deadline = time.perf_counter() + seconds
    for _ in range(3):
        for timer, taken in zip(timers, times, strict=True):
            turn_ends = time.perf_counter() + seconds / 3 / len(timers)
            taken.append(timer())
            while time.perf_counter() < turn_ends:
                taken.append(timer())
        if time.perf_counter() > deadline:
            break
    return (float(np.median(taken)) for taken in times)


def _compared(name: str, work: str, baseline: str, ours_s: float, baseline_s: float) -> Comparison:
    times = {"ours_ms": 1000 * ours_s, "baseline_ms": 1000 * baseline_s}
    return Comparison(name=name, speedup=baseline_s / ours_s, **times, baseline=baseline, work=work)
