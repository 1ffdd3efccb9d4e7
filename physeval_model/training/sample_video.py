"""A recorded episode as the model imagines it from its start and commands, above what was recorded."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import UInt8

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.tracks import follow_tracks, load_robot
from physeval_model.controls.sheet import sheet
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.sampler import sample
from physeval_model.recordings.episode import read_episode, read_sources
from physeval_model.recordings.start import read_start
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.tokens import Tokens

SIZE = 192, 144
MOST_STEPS, STEPS_A_FRAME = 240, 8
CANDIDATES = 20


def sample_video(model: Model, episodes: Sequence[Path]) -> tuple[list[UInt8[np.ndarray, "height width 3"]], float]:
    """The frames and their period. The episode and the noise are the same each time."""
    candidates = {path: read_episode(path) for path in episodes[:CANDIDATES]}
    # A success shows contact.
    path, episode = max(candidates.items(), key=lambda item: (bool(item[1].info.success), len(item[1].commands)))
    profile, folder = read_sources(path)
    robot, stride, generator = load_robot(profile), model.codec.stride, torch.Generator().manual_seed(0)
    start = replace(read_start(folder), layout=None, instruction=episode.info.instruction)
    painter = Painter(reconstruct(robot, start))
    Ts_world_part = follow_tracks(painter.scene, episode, path)

    def predict(tokens: Tokens, _: np.ndarray) -> Latent:
        noise = torch.randn(tokens.latent_shape, generator=generator)
        return sample(model.network, tokens, noise, model.card.config.sampling_steps)

    rollout, frames = model.codec.begin(robot, [start]), []
    observations = list(rollout.first)
    for first in range(0, min(len(episode.commands), MOST_STEPS) - stride + 1, stride):
        observations += rollout.advance({0: episode.commands[first : first + stride]}, predict)[0]
    for moment in range(0, len(observations), STEPS_A_FRAME):
        rows = {"imagined": observations[moment].views(size=SIZE)}
        if Ts_world_part is not None:
            poses = robot.link_poses(episode.joints[moment]), Ts_world_part[moment]
            cameras = robot.select_cameras(None, SIZE)
            rows["recorded"] = {n: robot.cameras[n].distorted(painter.view(n, c, *poses)) for n, c in cameras.items()}
        labelled = ({f"{name}, {kind}": view for name, view in views.items()} for kind, views in rows.items())
        frames.append(np.vstack([sheet(views, {}, SIZE[0]) for views in labelled]))
    return frames, STEPS_A_FRAME * robot.period_s
