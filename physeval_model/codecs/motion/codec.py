"""The `motion` codec's parts, put together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from physeval_model.codecs.codec import Codec, Course, Latent, Rollout
from physeval_model.codecs.motion import latent
from physeval_model.codecs.motion.course import MotionCourse
from physeval_model.codecs.motion.inputs import Inputs
from physeval_model.codecs.motion.rollout import MotionRollout
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.scene.scene import reconstruct
from physeval_model.world import Start


class MotionCodec(Codec):
    def __init__(self, stride: int, inputs: Inputs) -> None:
        self.stride, self.inputs, self.channels = stride, inputs, inputs.channels

    def begin(self, robot: Robot, starts: Sequence[Start]) -> Rollout:
        return MotionRollout(robot, starts, self.inputs)

    def movable(self, robot: Robot, start: Start) -> dict[str, np.ndarray]:
        return reconstruct(robot, start).labels

    def study(self, episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit] = ()) -> Course:
        return MotionCourse(episodes, cache, self.stride, self.inputs, servos)

    def loss(self, prediction: Latent, truth: Latent) -> Tensor:
        return latent.loss(prediction, truth)
