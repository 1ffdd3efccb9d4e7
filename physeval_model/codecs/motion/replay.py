"""An episode as the `motion` codec takes it: joints follow their servo exactly, or something stops them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.ndimage import maximum_filter1d, median_filter

from physeval_model.codecs.motion.patches import LEVER_M
from physeval_model.codecs.tracks import follow_tracks
from physeval_model.geometry.poses import difference, invert
from physeval_model.recordings.episode import Episode, footage_folder, read_episode
from physeval_model.recordings.robots import check_joints
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import Delay, follow, servo_path, step_gain
from physeval_model.scene.scene import Scene
from physeval_model.tracking import Tracks, track
from physeval_model.tracking.relief import probe

LOST, ROUGH, EXACT = range(3)
"""A part's pose is a guess; is right to a few millimetres; or is also right in how it changes."""
TRACKING_M = 0.0012
"""A tool this near its servo's path is following it."""
ARM_LEVER_M = 0.05
"""How much a tool's turn counts in that, in metres a radian."""
FINGER_TRACKING_M = 0.0006
SMOOTHING_STEPS = 9
CONTACT_M = 0.03
"""Further than this from the table and all parts, a hand that lags is only not the servo that we take it for."""
RIGID_M, JOLT_M, BLURRED_STEPS = 5e-5, 0.001, 2


class Replay(NamedTuple):
    commands: Float[np.ndarray, "step joint"]
    """As they reach the servo."""
    joints: Float[np.ndarray, "moment joint"]
    Ts_world_part: Float[np.ndarray, "moment part 4 4"]
    known: Int[np.ndarray, "moment part"]
    aimless: bool
    """Whether it is the twin's play, which has no task."""


def size_m(motions: Float[np.ndarray, "*n 6"], lever_m: float | np.ndarray = LEVER_M) -> Float[np.ndarray, "*n"]:
    return np.linalg.norm(motions[..., :3], axis=-1) + lever_m * np.linalg.norm(motions[..., 3:], axis=-1)


def read_replay(scene: Scene, path: Path) -> Replay | None:
    """None if what moves in it is not among the scene's parts."""
    robot, episode, footage = scene.robot, read_episode(path), footage_folder(path)
    check_joints(robot, episode, path)
    arrived = Delay(robot, episode.joints[0])(episode.commands)
    if footage is None:
        if (Ts := follow_tracks(scene, episode, path)) is None:
            return None
        return Replay(arrived, episode.joints, Ts, np.full(Ts.shape[:2], EXACT), episode.info.task is None)
    if not scene.parts or not robot.grippers or len(episode.commands) < SMOOTHING_STEPS:
        return None
    servo = servo_path(robot, episode.joints[0], episode.commands)
    joints = _denoised(robot, episode.joints, servo)
    tracks = track(scene, Episode(episode.info, episode.stamps_s, episode.commands, joints), footage)
    tools = robot.tool_poses(robot.link_poses(joints))
    # Gravity, or an encoder's offset, keeps a joint beside its command for good.
    sag = np.median(joints - servo, axis=0) * ~np.isin(robot.joint_names, list(robot.profile.grippers))
    stopped = _stopped(robot, joints, servo + sag, tools, _near_something(scene, tools, tracks))
    commands, joints = _retraced(robot, arrived + sag, joints, stopped)
    return Replay(commands, joints, tracks.Ts_world_part, _known(scene, tools, tracks), False)


def _denoised(robot: Robot, joints: np.ndarray, servo: np.ndarray) -> Float[np.ndarray, "moment joint"]:
    """Only what the servo does not explain is smoothed, so that no corner is cut. An opening at rest is constant."""
    from scipy.signal import savgol_filter  # Slow to import, and only training needs it.

    smooth = servo + savgol_filter(joints - servo, SMOOTHING_STEPS, 2, axis=0)
    for gripper in robot.grippers:
        opening = median_filter(joints[:, gripper.joint], 3, mode="nearest")
        for moment in range(1, len(opening)):
            if abs(opening[moment] - opening[moment - 1]) < FINGER_TRACKING_M / 2:
                opening[moment] = opening[moment - 1]
        smooth[:, gripper.joint] = opening
    return smooth


def _near_something(scene: Scene, tools: np.ndarray, tracks: Tracks) -> Bool[np.ndarray, "moment gripper"]:
    gaps_m = tools[..., :3, 3] @ scene.plane[:3] + scene.plane[3]
    for index, Ts in enumerate(tracks.Ts_world_part.swapaxes(0, 1)):
        tips = np.ascontiguousarray((invert(Ts)[:, None] @ tools)[..., :3, 3]).reshape(-1, 3)
        gaps_m = np.minimum(gaps_m, probe(scene.fields, index, np.eye(4), tips)[:, 0].reshape(gaps_m.shape))
    return gaps_m < CONTACT_M


def _stopped(
    robot: Robot, joints: np.ndarray, servo: np.ndarray, tools: np.ndarray, near: np.ndarray
) -> Bool[np.ndarray, "moment joint"]:
    """An arm that is much further from its servo than it usually gets, and fingers that have halted short of theirs."""
    behind_m = size_m(difference(tools, robot.tool_poses(robot.link_poses(servo))), ARM_LEVER_M)
    usual_m = [
        np.quantile(hand_m[~own], 0.9) if not own.all() else 0 for hand_m, own in zip(behind_m.T, near.T, strict=True)
    ]
    stalled = near & (behind_m > TRACKING_M + 2 * np.array(usual_m))
    stopped = stalled @ robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])
    for index, gripper in enumerate(robot.grippers):
        opening = joints[:, gripper.joint]
        wider = near[:, index] & (opening - servo[:, gripper.joint] > FINGER_TRACKING_M)
        halted = np.abs(np.pad(opening, (0, 2), mode="edge")[2:] - opening) < 3 * FINGER_TRACKING_M
        moments = np.arange(len(opening))
        since_halt, since_free = (np.maximum.accumulate(np.where(at, moments, -1)) for at in (wider & halted, ~wider))
        stopped[:, gripper.joint] = since_halt > since_free
    return stopped


def _retraced(robot: Robot, sent: np.ndarray, joints: np.ndarray, stopped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Commands with which the servo goes just where the joints went, unless they were stopped; and those joints.

    No real arm follows a first-order lag to the millimetre, and the hand has to be where it was among the parts.
    """
    commands, servo, gain = sent.copy(), joints.copy(), step_gain(robot)
    for step, free in enumerate(~stopped[1:]):
        commands[step, free] = (servo[step] + (joints[step + 1] - servo[step]) / gain)[free]
        servo[step + 1] = follow(robot, servo[step], commands[step : step + 1])[0]
    return commands, np.where(stopped, joints, servo)


def _known(scene: Scene, tools: np.ndarray, tracks: Tracks) -> Int[np.ndarray, "moment part"]:
    """Frames are too far apart to time a fall, a knock or the beginning of a push. A steady push they do show."""
    Ts = tracks.Ts_world_part
    steps, in_hand = difference(Ts[1:], Ts[:-1]), invert(tools)[:, :, None] @ Ts[:, None]
    loose = (size_m(steps) > RIGID_M) & (size_m(difference(in_hand[1:], in_hand[:-1])) > RIGID_M).all(axis=1)
    jolted = size_m(np.diff(steps, axis=0, prepend=steps[:1])) > JOLT_M
    unsteady = ~loose | jolted | (np.abs(steps[..., :3] @ scene.plane[:3]) > JOLT_M / 3)

    def around(at_steps: np.ndarray) -> np.ndarray:
        return maximum_filter1d(np.vstack([at_steps, at_steps[-1:]]), 2 * BLURRED_STEPS + 1, axis=0)

    return np.select([~tracks.seen, around(loose) & around(unsteady)], [LOST, ROUGH], EXACT)
