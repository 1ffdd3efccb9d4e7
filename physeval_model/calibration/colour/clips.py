"""Choosing a few seconds here and there, so that a large dataset costs no more than a small one."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from physeval_model.recordings.episode import Episode, footage_folder, read_episode
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.recordings.robots import check_joints
from physeval_model.robot.robot import Robot

MAX_EPISODES = 60
MAX_CLIPS_PER_EPISODE = 20
CLIPS = 12
CLIP_S = 3.0
LEVER_M = 0.15
"""Turning a link counts as moving a point this far from it."""
MIN_TRAVEL_M = 0.03


class Clip(NamedTuple):
    episode: Episode
    footage: Path
    start_s: float
    end_s: float


def choose_clips(robot: Robot, paths: Sequence[Path], camera: str, links: Sequence[int]) -> list[Clip]:
    """The clips in which these links move furthest, and least as they do in the other clips."""
    clips, courses = [], []
    for path in evenly([path for path in paths if _films(path, camera)], MAX_EPISODES):
        episode, footage = read_episode(path), footage_folder(path)
        assert footage is not None
        check_joints(robot, episode, path)
        first_s, last_s = episode.stamps_s[[0, -1]]
        cuts_s = np.linspace(first_s, last_s, max(1, round((last_s - first_s) / CLIP_S)) + 1)
        for start_s, end_s in evenly(list(pairwise(cuts_s)), MAX_CLIPS_PER_EPISODE):
            joints = np.array([episode.joints_at(stamp_s) for stamp_s in np.linspace(start_s, end_s, 5)])
            clips.append(Clip(episode, footage, start_s, end_s))
            courses.append(robot.link_poses(joints)[:, links, :3] * (LEVER_M, LEVER_M, LEVER_M, 1))
    if not clips:
        return []
    course = np.reshape(courses, (len(clips), 5, len(links), -1))
    travels_m = np.linalg.norm(np.diff(course, axis=1), axis=-1).sum(axis=1).max(axis=1)
    merit, gaps, chosen = travels_m * (travels_m > MIN_TRAVEL_M), np.full(len(clips), 1e3), list[int]()
    while len(chosen) < CLIPS and (merit * gaps).max() > 0:
        chosen.append(int((merit * gaps).argmax()))
        gaps = np.minimum(gaps, np.linalg.norm((course - course[chosen[-1]]).reshape(len(clips), -1), axis=1))
    return [clips[index] for index in sorted(chosen)]


def evenly(things: Sequence, most: int) -> list:
    return [things[index] for index in np.linspace(0, len(things) - 1, min(most, len(things))).round().astype(int)]


def _films(path: Path, camera: str) -> bool:
    return (footage := footage_folder(path)) is not None and camera in filmed_cameras(footage)
