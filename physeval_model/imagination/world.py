"""The imagined world: a trained model behind the `World` interface."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from physeval_model.codecs.codec import Latent
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import DEFAULT_MODEL, Model, load_model
from physeval_model.imagination.sampler import one_torch_thread
from physeval_model.imagination.serving import Server
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import Delay
from physeval_model.robot.servo_fit import fitted
from physeval_model.tokens import Tokens
from physeval_model.world import Chunk, Observation, Start, World

FEW_TOKENS = 200
"""Up to here, waking a second thread takes longer than it saves."""


class ImaginedWorld(World):
    """Predicts one stride at a time. The same start, seed and targets give the same frames."""

    def __init__(
        self,
        robot: Robot,
        model: str | Path | Model = DEFAULT_MODEL,
        device: str | None = None,
        pass_tokens: int = 0,
        sampling_steps: int | None = None,
    ) -> None:
        """With `pass_tokens`, every pass through the network is padded or cut to about that many tokens.

        Matrix libraries choose their kernels by shape, so only then is an episode exactly the same in any batch.
        A large model always takes one sample at a time. By default it runs on the GPU, and any other on the CPU.
        """
        self._pass_tokens = pass_tokens
        self.robot, self.model = robot, model if isinstance(model, Model) else load_model(model)
        self.joint_names, self.stride = robot.joint_names, self.model.codec.stride
        self._fitted = fitted(robot, self.model.card.servos)
        rate_hz = self.model.card.config.rate_hz
        if robot.grippers and abs(robot.profile.rate_hz / rate_hz - 1) > 0.05:
            raise InputError(
                f"{robot.profile_path} has rate_hz {robot.profile.rate_hz:g}, but the model learned how things move "
                f"at {rate_hz:g} Hz. Set rate_hz to that, or train a model on episodes at your rate."
            )
        self.server = Server(self.model, device, sampling_steps)

    def _reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]:
        if not starts or len(seeds) != len(starts) or min(seeds) < 0:
            raise InputError(
                f"Each start needs one seed, not below 0: got {len(starts)} starts and seeds {list(seeds)}."
            )
        # Nothing of the twin's goes further than here.
        seen = {id(start): replace(start, layout=None) for start in starts}
        if self.server.cold:
            self._warm_up(seen[id(starts[0])])
        self._rollout = self.model.codec.begin(self._fitted, [seen[id(start)] for start in starts])
        self._delays = [Delay(self._fitted, first.joints) for first in self._rollout.first]
        self._noise = [np.random.default_rng(seed) for seed in seeds]
        self._steps = np.zeros(len(starts), int)
        return self._rollout.first

    def _warm_up(self, start: Start) -> None:
        """Compiling takes minutes, which must pass before a policy sees its first frame rather than after."""
        spare = self.model.codec.begin(self._fitted, [start])
        targets = np.tile(spare.first[0].joints, (self.stride, 1))
        spare.advance({0: targets}, lambda tokens, _: self._sample(tokens, torch.zeros(tokens.latent_shape)))

    def _advance(self, targets: Mapping[int, Chunk]) -> dict[int, list[Observation]]:
        arrived = {episode: self._delays[episode](chunk) for episode, chunk in targets.items()}
        observations = self._rollout.advance(arrived, self._predict)
        self._steps[list(targets)] += self.stride
        return observations

    def _predict(self, tokens: Tokens, episodes: np.ndarray) -> Latent:
        shape = tokens.latent_shape[1:]
        noise = np.stack([self._noise[episode].standard_normal(shape, np.float32) for episode in episodes])
        with one_torch_thread(len(episodes) * shape[0] <= FEW_TOKENS):
            latent = self._sample(tokens, torch.from_numpy(noise))
        if not (finite := latent.isfinite().flatten(1).all(dim=1).numpy()).all():
            episode = episodes[finite.argmin()]
            raise FloatingPointError(
                f"The network's prediction is not finite at step {self._steps[episode]} of episode {episode}."
            )
        return latent

    def _sample(self, tokens: Tokens, noise: Latent) -> Latent:
        server, count = self.server, len(noise)
        if not self._pass_tokens and not server.large:
            return server.sample(tokens, noise)
        size = 1 if server.large else max(1, self._pass_tokens // len(tokens.positions))
        passes = [
            server.sample(tokens.rows(rows), noise[rows])
            for rows in torch.arange(count + -count % size).clamp(max=count - 1).split(size)
        ]
        return torch.cat(passes)[:count]
