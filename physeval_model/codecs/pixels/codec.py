"""The `pixels` codec's parts, put together."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from physeval_model.codecs.codec import Codec, Course, Latent, Rollout
from physeval_model.codecs.pixels.course import PixelsCourse
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.pixels.rollout import PixelsRollout
from physeval_model.codecs.pixels.stride import channels
from physeval_model.robot.robot import Robot
from physeval_model.world import Start


class PixelsCodec(Codec):
    def __init__(self, stride: int, grid: Grid) -> None:
        self.stride, self.grid, self.channels = stride, grid, channels(grid, stride)

    def begin(self, robot: Robot, starts: Sequence[Start]) -> Rollout:
        return PixelsRollout(robot, starts, self.grid)

    def study(self, episodes: Sequence[Path], cache: Path) -> Course:
        return PixelsCourse(episodes, self.stride, self.grid)

    def loss(self, prediction: Latent, truth: Latent) -> Tensor:
        """Squared error: the sampler's steps are right only if the network predicts the mean."""
        return (prediction - truth).square().mean(dim=(1, 2))
