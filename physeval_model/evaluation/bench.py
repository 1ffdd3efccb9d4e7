"""Timing PhysEval beside the libraries that a user would otherwise take."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from physeval_model.evaluation import bench_contact, bench_motion, bench_network
from physeval_model.evaluation.bench_inputs import Case, Episode, make_episode
from physeval_model.evaluation.bench_report import Comparison, Inputs, Report
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.processes import usable_cores
from physeval_model.robot.robot import Robot
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Chunk, Start, World

POSES = 8
WARM_UP_STEPS = 8

Row = tuple[str, str, str, float, float]
"""Its name, the work, the baseline, and the seconds that PhysEval and the baseline took."""


def run_bench(robots: Sequence[Robot], model: str, cases: Sequence[Case], seed: int, seconds: float) -> Report:
    comparisons = []
    for robot in robots:
        imagined = ImaginedWorld(robot, model)
        episodes = {count: make_episode(robot, count, seed) for count in {case.objects for case in cases}}
        for case in cases:
            episode, cameras = episodes[case.objects], robot.select_cameras(None, case.size)
            inputs = Inputs(
                robot=robot.name,
                triangles=len(bench_motion.full_layer(robot).faces),
                mask_iou=bench_motion.mask_iou(robot, episode.spread(POSES), cameras),
                size=next(iter(cameras.values())).size,
                chunk=case.chunk,
                objects=case.objects,
            )
            rows = _rows(imagined, episode, case, seconds, in_full=case is cases[0])
            comparisons += [_compared(inputs, *row) for row in rows]
    sizes = {name: camera.size for name, camera in robots[0].select_cameras(None, cases[0].size).items()}
    return Report(robot=robots[0].name, model=model, cores=usable_cores(), cameras=sizes, comparisons=comparisons)


def _rows(imagined: ImaginedWorld, episode: Episode, case: Case, seconds: float, in_full: bool) -> Iterator[Row]:
    """Only `in_full` has SciPy, which takes long, and the network, which is the same in every case."""
    robot, (start, targets, _) = imagined.robot, episode
    cameras, worlds = robot.select_cameras(None, case.size), (imagined, TwinWorld(robot))
    # Some kernels first run, and so compile, only when a hand meets something.
    for world, warm_up in zip(worlds, (targets, targets[:WARM_UP_STEPS]), strict=True):
        _episode(world, start, warm_up, case)
    ours_s, twin_s = _medians([partial(_episode, world, start, targets, case) for world in worlds], seconds)
    yield (
        "step",
        f"a step with {len(cameras)} RGB-D views, the mean of {len(targets)}",
        "the MuJoCo twin",
        ours_s,
        twin_s,
    )

    contenders = bench_motion.contenders(robot, start, episode.spread(POSES), cameras)
    yield from _race("one view of the robot", POSES * len(cameras), seconds, *contenders)

    ours, trees = bench_contact.contenders(robot, start, episode.up_to_grasp(robot, case.chunk), cameras)
    trees = {name: tree for name, tree in trees.items() if in_full or "scipy" not in name}
    yield from _race(f"both images, {case.chunk} frames, {len(cameras)} views", 1, seconds, ours, trees)

    if in_full:
        call = bench_network.middle_call(imagined, start, targets)
        work = f"a forward pass, {call[0].shape[0]}×{call[0].shape[1]} tokens"
        yield from _race(work, 1, seconds, *bench_network.contenders(imagined.model, call))


def _episode(world: World, start: Start, targets: Chunk, case: Case) -> float:
    """Seconds a step. The reset and its picture are paid once an episode, and are left out on both sides."""
    world.reset([start], [0])[0].views(size=case.size)
    began, filled = time.perf_counter(), world.filled(targets)
    for first in range(0, len(filled), case.chunk):
        for moment in world.step([filled[first : first + case.chunk]])[0]:
            moment.views(size=case.size)
    return (time.perf_counter() - began) / len(targets)


def _race(
    work: str, share: int, seconds: float, ours: Callable[[], Any], baselines: dict[str, tuple[str, Callable]]
) -> Iterator[Row]:
    runs = [ours, *(run for _, run in baselines.values())]
    for run in runs:
        run()
    ours_s, *theirs = _medians([partial(_timed, run) for run in runs], seconds)
    for (name, (baseline, _)), theirs_s in zip(baselines.items(), theirs, strict=True):
        yield name, work, baseline, ours_s / share, theirs_s / share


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


def _compared(inputs: Inputs, name: str, work: str, baseline: str, ours_s: float, baseline_s: float) -> Comparison:
    times: dict[str, Any] = {"ours_ms": 1000 * ours_s, "baseline_ms": 1000 * baseline_s, "speedup": baseline_s / ours_s}
    return Comparison(**inputs.model_dump(), name=name, **times, baseline=baseline, work=work)
