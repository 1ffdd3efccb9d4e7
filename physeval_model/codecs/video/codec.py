"""A codec that predicts video, and running episodes with it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor

from physeval_model.codecs.codec import Codec, Latent, Predict, Rollout
from physeval_model.codecs.injection import Route
from physeval_model.codecs.video.frame import Frame, Origin, Reference
from physeval_model.codecs.video.pictures import Rig, Video, picture_of
from physeval_model.codecs.video.stride import Hindrance, Stride
from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.tokens import Tokens
from physeval_model.world import Chunk, Observation, Start, View

Clip = tuple[Video, Hindrance]
"""The predicted frames of a stride."""


class VideoCodec(Codec):
    route: Route
    frames: int
    """How many of a stride's steps are predicted."""

    @abstractmethod
    def rig(self, robot: Robot) -> Rig: ...

    @abstractmethod
    def encode(self, strides: Sequence[Stride]) -> Tokens: ...

    @abstractmethod
    def latent(self, strides: Sequence[Stride], clips: Sequence[Clip]) -> Latent:
        """What the network should predict for these clips."""

    @abstractmethod
    def decode(self, strides: Sequence[Stride], tokens: Tokens, latent: Latent) -> list[Clip]: ...

    def first_reference(self, scene: Scene, instruction: str) -> Reference:
        """Of the scene, nothing but the views is kept."""
        if not scene.robot.grippers and {"action_maps", "poses"}.intersection(self.route.controls):
            raise InputError(
                f"This model is told the action as the poses of grippers, and {scene.robot.profile_path} has none."
            )
        rig, views = self.rig(scene.robot), {name: View(s.rgb, s.depth_m) for name, s in scene.sightings.items()}
        pictures = [picture_of(views[name], camera.size) for name, camera in rig.cameras.items()]
        return Reference(rig, Origin(views, pictures, instruction), pictures, scene.joints, scene.joints)

    def begin(self, robot: Robot, starts: Sequence[Start]) -> Rollout:
        # Reconstructed for its checks, so that every codec refuses the same starts.
        distinct = {id(start): start for start in starts}
        references = {key: self.first_reference(reconstruct(robot, s), s.instruction) for key, s in distinct.items()}
        return VideoRollout(self, [references[id(start)] for start in starts])

    def loss(self, prediction: Latent, truth: Latent) -> Tensor:
        """Squared error: the sampler's steps are right only if the network predicts the mean."""
        return (prediction - truth).square().mean(dim=(1, 2))


class VideoRollout(Rollout):
    def __init__(self, codec: VideoCodec, references: list[Reference]) -> None:
        self._codec, self._references = codec, references
        self.first = [Frame(first.pictures, first.joints, first.joints, first) for first in references]

    def advance(self, targets: Mapping[int, Chunk], predict: Predict) -> dict[int, list[Observation]]:
        codec = self._codec
        strides = [Stride(self._references[episode], chunk, codec.frames) for episode, chunk in targets.items()]
        tokens = codec.encode(strides)
        clips = codec.decode(strides, tokens, predict(tokens, np.array(list(targets))))
        observations: dict[int, list[Observation]] = {}
        for episode, stride, clip in zip(targets, strides, clips, strict=True):
            frames, self._references[episode] = stride.conclude(*clip)
            observations[episode] = list(frames)
        return observations
