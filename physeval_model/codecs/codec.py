"""The interface between what tokens stand for and everything that does not care."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tokens import Channels, Tokens
from physeval_model.world import Chunk, Observation, Start

Latent: TypeAlias = Float[Tensor, "batch token latent"]

Predict: TypeAlias = Callable[[Tokens, Int[np.ndarray, " batch"]], Latent]
"""The clean latent for some tokens, given the episode that each sample belongs to."""

Rehearse: TypeAlias = Callable[[Tokens, Latent], Latent]
"""Takes tokens and their true latent as a training sample, and returns the network's own prediction."""


class Rollout(ABC):
    """A batch of running episodes. It holds each one's reference."""

    first: list[Observation]

    @abstractmethod
    def advance(self, targets: Mapping[int, Chunk], predict: Predict) -> dict[int, list[Observation]]:
        """Encode one stride of these episodes, predict it, decode it, and make the result the next reference."""


class Course(ABC):
    """Recorded episodes, ready to be trained on."""

    @abstractmethod
    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        """Jobs that between them go through `count` random excerpts of `chunks` strides each.

        An excerpt begins from the recording, and goes on from the network's own predictions.
        The jobs may run at the same time.
        """


class Codec(ABC):
    stride: int
    channels: Channels

    @abstractmethod
    def begin(self, robot: Robot, starts: Sequence[Start]) -> Rollout: ...

    def to(self, device: torch.device, fast: bool = False) -> None:  # noqa: B027
        """Move any networks of its own. `fast` is for serving, and trades precision for speed."""

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write what it needs beside a checkpoint's weights."""

    def restore(self, folder: Path) -> None:  # noqa: B027
        """Read what `save` wrote."""

    def movable(self, robot: Robot, start: Start) -> dict[str, Int[np.ndarray, "height width"]] | None:
        """For each camera, which thing that can move each pixel shows, or −1. None if any pixel may change."""
        return None

    @abstractmethod
    def study(self, episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit] = ()) -> Course:
        """Read episodes for training. What is slow to derive from them may be kept in `cache`."""

    @abstractmethod
    def loss(self, prediction: Latent, truth: Latent) -> Float[Tensor, " batch"]: ...
