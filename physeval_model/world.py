"""The interface that the node, the evaluator and the recorder see, whichever world is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.errors import InputError

MAX_IMAGE_SIDE = 4096
MAX_CHUNK_STEPS = 100_000

Chunk: TypeAlias = Float[np.ndarray, "step joint"]
"""Joint targets, one row per camera period, in the order of `World.joint_names`."""

Size: TypeAlias = tuple[int, int]
"""Width and height in pixels."""


class View(NamedTuple):
    """What one camera sees. Depth is along the optical axis, and 0 where there is none."""

    rgb: UInt8[np.ndarray, "height width 3"]
    depth_m: Float[np.ndarray, "height width"]


class Controls(NamedTuple):
    """One camera's images of motion and contact. Distances are inf where nothing is drawn."""

    motion: UInt8[np.ndarray, "height width 4"]
    robot_to_scene_m: Float[np.ndarray, "height width"]
    scene_to_gripper_m: Float[np.ndarray, "height width"]


@dataclass(frozen=True)
class Start:
    """The first moment of an episode."""

    joints: Mapping[str, float]
    views: Mapping[str, View]
    name: str = "start"
    layout: Mapping[str, Any] | None = None
    """How the twin builds this scene. Nothing but the twin may read it."""
    instruction: str = ""
    """What the robot is asked to do, for a model that reads text."""


class Observation(ABC):
    """One moment of an episode. It never changes, and draws its images only when asked."""

    joints: Float[np.ndarray, " joint"]

    @abstractmethod
    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        """Draw these cameras (default: all) at this size (default: each camera's own)."""

    def controls(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, Controls]:
        """Draw the controls that led here. Empty in a world that is not conditioned on any."""
        return {}


class World(ABC):
    """A batch of episodes that advance by joint targets."""

    joint_names: tuple[str, ...]
    stride: int
    """The steps that one prediction covers."""

    _waiting: list[Chunk] | None = None

    def reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]:
        """Begin one episode per start. If a start is refused, the running episodes go on."""
        observations = self._reset(starts, seeds)
        self._waiting = [np.empty((0, len(self.joint_names))) for _ in starts]
        return observations

    def step(self, chunks: Sequence[Chunk]) -> list[list[Observation]]:
        """Advance each episode by its chunk, long or short, and return one observation per step taken.

        Targets that do not fill a stride wait for the next call, so the frames do not depend
        on how the actions were cut into chunks.
        """
        if self._waiting is None:
            raise InputError("Call reset() before step().")
        if len(chunks) != len(self._waiting):
            raise InputError(f"Got {len(chunks)} chunks for {len(self._waiting)} episodes.")
        queues = [np.concatenate([w, self._checked(c)]) for w, c in zip(self._waiting, chunks, strict=True)]
        observations: list[list[Observation]] = [[] for _ in queues]
        while due := {i: q[: self.stride] for i, q in enumerate(queues) if len(q) >= self.stride}:
            for i, taken in self._advance(due).items():
                observations[i] += taken
                queues[i] = queues[i][self.stride :]
        self._waiting = queues
        return observations

    def filled(self, chunk: Chunk) -> Chunk:
        """The chunk with its last target held until it fills whole strides, as at the end of an episode."""
        return np.pad(chunk, ((0, -len(chunk) % self.stride), (0, 0)), mode="edge")

    def _checked(self, chunk: Chunk) -> Chunk:
        chunk = np.asarray(chunk, dtype=float)
        if chunk.ndim != 2 or chunk.shape[1] != len(self.joint_names):
            raise InputError(
                f"A chunk has shape {chunk.shape}; it needs one row per step and one column for each of "
                f"{', '.join(self.joint_names)}."
            )
        if len(chunk) > MAX_CHUNK_STEPS:
            raise InputError(f"A chunk has {len(chunk):,} steps, and the limit is {MAX_CHUNK_STEPS:,}.")
        if not np.isfinite(chunk).all():
            step, joint = np.argwhere(~np.isfinite(chunk))[0]
            raise InputError(f"Step {step} of a chunk gives {chunk[step, joint]} for {self.joint_names[joint]}.")
        return chunk

    @abstractmethod
    def _reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]: ...

    @abstractmethod
    def _advance(self, targets: Mapping[int, Chunk]) -> dict[int, list[Observation]]:
        """Take exactly one stride in each of the episodes named by index."""
