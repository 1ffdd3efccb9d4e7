"""What `physeval bench` is timed on: one scripted pick-and-place, among as many things as asked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.imagination.open_loop import replay
from physeval_model.robot.robot import Robot
from physeval_model.twin.arranging import are_apart, is_shown, moved
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import Layout, read_layout
from physeval_model.twin.looks import hsv_rgb
from physeval_model.twin.room import TABLE
from physeval_model.twin.scenes import random_thing
from physeval_model.twin.starts import Stream, generator, photographed, random_start
from physeval_model.twin.workspace import Workspace
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Chunk, Size, Start

TASK = "place"
TRIES = 20_000


class Case(NamedTuple):
    size: Size | None = None
    chunk: int = 8
    objects: int = 3


MATRIX = (
    Case((640, 480), 8, 3),
    Case((224, 168), 1, 3),
    Case((224, 168), 50, 30),
    Case((1280, 720), 1, 3),
    Case((1280, 720), 8, 30),
)
"""The usual case, and the smallest and the largest images with both few things and many."""


class Episode(NamedTuple):
    start: Start
    targets: Chunk
    joints: Float[np.ndarray, "step joint"]
    """As the twin reached them."""

    def spread(self, count: int) -> Float[np.ndarray, "frame joint"]:
        return self.joints[np.linspace(0, len(self.joints) - 1, count).astype(int)]

    def up_to_grasp(self, robot: Robot, count: int) -> Float[np.ndarray, "frame joint"]:
        """A reference and `count` frames that end as the fingers close, where contact images have most to show."""
        openings = self.joints[:, [gripper.joint for gripper in robot.grippers]].sum(axis=1)
        grasp = max(int(np.diff(openings).argmin()) + 1, count)
        return self.joints[np.minimum(np.arange(grasp - count, grasp + 1), len(self.joints) - 1)]


def make_episode(robot: Robot, objects: int, seed: int) -> Episode:
    rng = generator(Stream.VALIDATION, seed)
    start = random_start(robot, TASK, rng)
    layout = _crowded(read_layout(start), Workspace(robot, None, robot.joint_array(start.joints, TASK)), objects, rng)
    # The imagined world casts no shadows, so the twin does not pay for any.
    layout = layout.model_copy(update={"look": layout.look.model_copy(update={"shadows": False})})
    start = photographed(robot, replace(start, layout=layout.model_dump(mode="json")))
    targets, twin = attempt(robot, start, TASK, rng, sloppiness=0), TwinWorld(robot)
    twin.reset([start], [seed])
    return Episode(start, targets, np.array([moment.joints for moment in replay(twin, targets)]))


def _crowded(layout: Layout, workspace: Workspace, count: int, rng: np.random.Generator) -> Layout:
    """The task's two things, and small grey and purple ones wherever the fixed camera sees the table."""
    things, reach_m = list(layout.things[:2]), TABLE.half_size_m[:2] - 0.04
    for _ in range(TRIES):
        if len(things) >= count:
            return layout.model_copy(update={"things": tuple(things)})
        shape, rgb = str(rng.choice(["block", "cylinder"])), hsv_rgb(290, rng.uniform(0, 0.6), rng.uniform(0.2, 0.8))
        thing = random_thing(rng, f"distractor_{len(things)}", shape, rng.uniform(0.022, 0.035, 3), rgb)
        thing = moved(thing, TABLE.T_thing_solid[:2, 3] + rng.uniform(-reach_m, reach_m), thing.yaw_rad)
        if is_shown(thing, workspace) and all(are_apart(thing, other) for other in things):
            things.append(thing)
    raise InputError(f"The fixed camera sees room on the table for {len(things)} things, not {count}.")
