"""A recorded episode as the model imagines it from its start and commands, above what was recorded."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import UInt8

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.tracks import follow_tracks
from physeval_model.codecs.video.pictures import Rig, view_of
from physeval_model.codecs.video.sources import Source, recorded, redrawn
from physeval_model.controls.sheet import sheet
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.sampler import sample
from physeval_model.recordings.episode import Episode, footage_folder, read_episode, read_sources
from physeval_model.recordings.robots import robot_of
from physeval_model.recordings.start import read_start
from physeval_model.robot.servo import Delay
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.tokens import Tokens
from physeval_model.world import Start

SIZE = 192, 144
MOST_STEPS, STEPS_A_FRAME = 240, 8
CANDIDATES = 20


def sample_video(model: Model, episodes: Sequence[Path]) -> tuple[list[UInt8[np.ndarray, "height width 3"]], float]:
    """The frames and their period. The episode and the noise are the same each time."""
    path, episode, start, scene = _chosen(model, episodes)
    robot, stride, generator = scene.robot, model.codec.stride, torch.Generator().manual_seed(0)
    commands, truth = Delay(robot, episode.joints[0])(episode.commands), _truth(scene, episode, path)

    def predict(tokens: Tokens, _: np.ndarray) -> Latent:
        noise = torch.randn(tokens.latent_shape, generator=generator)
        return sample(model.network, tokens, noise, model.card.config.sampling_steps)

    rollout, frames = model.codec.begin(robot, [start]), []
    observations = list(rollout.first)
    for first in range(0, min(len(episode.commands), MOST_STEPS) - stride + 1, stride):
        observations += rollout.advance({0: commands[first : first + stride]}, predict)[0]
    for moment in range(0, len(observations), STEPS_A_FRAME):
        rows = {"imagined": observations[moment].views(size=SIZE)}
        if truth is not None:
            pictures = zip(robot.cameras.items(), truth(np.array([moment])), strict=True)
            rows["recorded"] = {name: mount.distorted(view_of(clip[0], SIZE)) for (name, mount), clip in pictures}
        labelled = ({f"{name}, {kind}": view for name, view in views.items()} for kind, views in rows.items())
        frames.append(np.vstack([sheet(views, {}, SIZE[0]) for views in labelled]))
    return frames, STEPS_A_FRAME * robot.period_s


def _chosen(model: Model, episodes: Sequence[Path]) -> tuple[Path, Episode, Start, Scene]:
    candidates = {path: read_episode(path) for path in episodes[:CANDIDATES]}
    # A success shows contact.
    ranked = sorted(candidates.items(), key=lambda item: (not item[1].info.success, -len(item[1].commands)))
    for path, episode in ranked:
        # Training has said which recordings it left out.
        with contextlib.suppress(InputError):
            start = replace(read_start(read_sources(path)[1]), layout=None, instruction=episode.info.instruction)
            return path, episode, start, reconstruct(robot_of(path, model.card.servos), start)
    raise InputError("None of the first episodes has a start that makes a sample video. Give --video-steps 0.")


def _truth(scene: Scene, episode: Episode, path: Path) -> Source | None:
    rig = Rig(scene.robot, scene.robot.select_cameras(None, SIZE), 1)
    if footage := footage_folder(path):
        try:
            return recorded(rig, replace(episode, stamps_s=episode.stamps_s[: MOST_STEPS + 1]), footage, None)
        except InputError:  # A camera is missing or its video is damaged, which must not end a run.
            return None
    Ts_world_part = follow_tracks(scene, episode, path)
    return None if Ts_world_part is None else redrawn(rig, episode, Painter(scene), Ts_world_part)
