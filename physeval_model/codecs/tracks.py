"""Replaying an episode's tracks in the scene that was reconstructed from its start."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.geometry.poses import invert
from physeval_model.recordings.episode import Episode
from physeval_model.recordings.robots import check_joints
from physeval_model.scene.scene import Scene

MATCH_M = 0.012


def follow_tracks(scene: Scene, episode: Episode, path: Path) -> Float[np.ndarray, "moment part 4 4"] | None:
    """Each part's pose at each moment, or None if a tracked object is not one of the scene's parts."""
    check_joints(scene.robot, episode, path)
    if len(episode.tracks) != len(episode.joints):
        raise InputError(f"{path} has no object tracks and no footage, and training needs one of them.")
    first = episode.tracks[0]
    if not scene.parts or not len(first):
        return None
    apart_m = np.linalg.norm(scene.Ts_world_part[:, None, :3, 3] - first[:, :3, 3], axis=-1)
    if apart_m.min(axis=0).max() > MATCH_M:
        return None
    poses = (episode.tracks @ invert(first))[:, apart_m.argmin(axis=1)] @ scene.Ts_world_part
    # A ball's middle is a little off the true one, and must not wobble as the ball rolls.
    balls = np.array([part.is_ball for part in scene.parts])[:, None]
    shifted = scene.Ts_world_part[:, :3, 3] + (episode.tracks - first)[..., :3, 3][:, apart_m.argmin(axis=1)]
    poses[..., :3, 3] = np.where(balls, shifted, poses[..., :3, 3])
    return np.where((apart_m.min(axis=1) < MATCH_M)[:, None, None], poses, scene.Ts_world_part)
