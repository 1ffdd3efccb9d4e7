"""Running episodes with the `pixels` codec."""

from collections.abc import Mapping, Sequence

import numpy as np

from physeval_model.codecs.codec import Predict, Rollout
from physeval_model.codecs.pixels.frame import Frame, Reference
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.pixels.stride import Stride, encode
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import reconstruct
from physeval_model.world import Chunk, Observation, Start, View


class PixelsRollout(Rollout):
    def __init__(self, robot: Robot, starts: Sequence[Start], grid: Grid) -> None:
        distinct = {id(start): start for start in starts}
        references = {key: _first_reference(robot, start, grid) for key, start in distinct.items()}
        self._references = [references[id(start)] for start in starts]
        self.first = [Frame(first.pictures, first.joints, first.joints, first) for first in self._references]

    def advance(self, targets: Mapping[int, Chunk], predict: Predict) -> dict[int, list[Observation]]:
        strides = [Stride(self._references[episode], chunk) for episode, chunk in targets.items()]
        latents = predict(encode(strides), np.array(list(targets))).numpy()
        observations: dict[int, list[Observation]] = {}
        for episode, stride, latent in zip(targets, strides, latents, strict=True):
            frames, self._references[episode] = stride.decode(latent)
            observations[episode] = list(frames)
        return observations


def _first_reference(robot: Robot, start: Start, grid: Grid) -> Reference:
    # For its checks, so that every codec refuses the same starts. Nothing but the pictures is kept.
    scene = reconstruct(robot, start)
    pictures = np.array([grid.picture(View(seen.rgb, seen.depth_m)) for seen in scene.sightings.values()])
    return Reference(robot, grid, pictures, scene.joints, scene.joints)
