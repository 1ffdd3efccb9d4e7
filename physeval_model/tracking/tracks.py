"""Tracking all the parts of a scene through one episode."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from safetensors.numpy import load_file, save_file

from physeval_model.digests import digest, folder_digest
from physeval_model.geometry.poses import invert
from physeval_model.recordings.episode import Episode
from physeval_model.robot.digest import profile_digest
from physeval_model.scene.scene import Scene
from physeval_model.tracking.following import Follower
from physeval_model.tracking.glances import grouped_glances
from physeval_model.tracking.likeness import likeness_of
from physeval_model.tracking.spells import smoothed
from physeval_model.tracking.surroundings import Surroundings
from physeval_model.whole_files import whole_file

TRACKS_FORMAT = 2
"""Changes with the tracker, so that what an earlier one found is not used."""
PRESSED_M, STOPPED_M = 0.002, 0.001
"""Fingers are stalled if they are this much wider than their command, and move by less than this in two steps."""
LONGEST_GAP_S = 0.35
"""Without a frame for longer, nothing was seen."""


class Tracks(NamedTuple):
    Ts_world_part: Float[np.ndarray, "moment part 4 4"]
    seen: Bool[np.ndarray, "moment part"]
    """Where it is false, the pose is a guess."""


def track(scene: Scene, episode: Episode, footage: Path, cache: Path | None = None) -> Tracks:
    """The scene is that of the episode's start. `cache` is a folder that any runs may share."""
    if not scene.parts:
        return Tracks(np.empty((len(episode.joints), 0, 4, 4)), np.empty((len(episode.joints), 0), bool))
    if cache is None:
        return _tracked(scene, episode, footage)
    arrays = scene.fields.values, scene.Ts_world_part, episode.stamps_s, episode.commands, episode.joints
    name = digest(TRACKS_FORMAT, profile_digest(scene.robot), folder_digest(footage), *(a.tobytes() for a in arrays))
    if not (path := cache / f"{name[:24]}.tracks").exists():
        with whole_file(path, shared=True) as partial:
            save_file(_tracked(scene, episode, footage)._asdict(), partial)
    return Tracks(**load_file(path))


def _tracked(scene: Scene, episode: Episode, footage: Path) -> Tracks:
    robot, stalled = scene.robot, _stalled(scene, episode)
    likenesses = [likeness_of(scene, index) for index in range(len(scene.parts))]
    followers = [Follower(index, T, len(robot.grippers)) for index, T in enumerate(scene.Ts_world_part)]
    moment_tools = robot.tool_poses(robot.link_poses(episode.joints))
    stamps_s, tools, fixes = [episode.stamps_s[0]], [moment_tools[0]], [[follower.fix] for follower in followers]
    for glances in grouped_glances(robot, episode, footage):
        if (stamp_s := np.mean([glance.stamp_s for glance in glances])) <= stamps_s[-1]:
            continue
        links = robot.link_poses(episode.joints_at(float(stamp_s)))
        tools.append(robot.tool_poses(links))
        stamps_s.append(stamp_s)
        hands = tools[-1] @ invert(tools[-2]), stalled[np.abs(episode.stamps_s - stamp_s).argmin()]
        for follower, own in zip(followers, fixes, strict=True):
            around = Surroundings(scene, likenesses, np.array([f.fitted for f in followers]), links, tools[-1])
            own.append(follower.advance(around, glances, *hands, followers))

    holding = np.any([[fix.pinched for fix in own] for own in fixes], axis=0)
    fix_frames, frames = (np.insert(np.array(Ts), 0, np.eye(4), axis=1) for Ts in (tools, moment_tools))
    times = np.array(stamps_s), fix_frames, holding, episode.stamps_s, frames
    Ts, seen = zip(*(smoothed(*part, *times) for part in zip(likenesses, fixes, strict=True)), strict=True)
    # Past the last frame, the gap is as long again.
    ends_s = np.append(stamps_s, 2 * episode.stamps_s[-1] - stamps_s[-1] + 1e-6)
    filmed = np.diff(ends_s)[np.searchsorted(stamps_s, episode.stamps_s, "right") - 1] < LONGEST_GAP_S
    return Tracks(np.stack(Ts, axis=1), np.stack(seen, axis=1) & filmed[:, None])


def _stalled(scene: Scene, episode: Episode) -> Bool[np.ndarray, "moment gripper"]:
    openings = [gripper.joint for gripper in scene.robot.grippers]
    last = episode.commands[-1:] if len(episode.commands) else episode.joints
    reached, sent = episode.joints[:, openings], np.vstack([episode.commands, last])[:, openings]
    padded = np.pad(reached, ((1, 1), (0, 0)), mode="edge")
    return (reached - sent > PRESSED_M) & (np.abs(padded[2:] - padded[:-2]) < STOPPED_M)
