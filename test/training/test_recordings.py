"""Tracking and training on a recording: the twin's frames and joints, with noise and none of its state."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from physeval_model.cli.train import train
from physeval_model.codecs.motion import latent
from physeval_model.codecs.motion.replay import EXACT, LOST, read_replay
from physeval_model.codecs.tracks import follow_tracks
from physeval_model.codecs.video.pictures import picture_of
from physeval_model.errors import InputError
from physeval_model.geometry.poses import invert
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.episode import Episode, find_episodes, read_episode, read_sources, write_episode
from physeval_model.recordings.fingerprint import fingerprints
from physeval_model.recordings.footage import FootageWriter, Frame, read_frames
from physeval_model.recordings.start import read_start, write_start
from physeval_model.robot.servo import servo_path, with_servo
from physeval_model.scene.scene import reconstruct
from physeval_model.tracking import track
from physeval_model.twin.world import TwinWorld
from physeval_model.world import View

LAG_S, DELAY_S, SIZE, EVERY = 0.08, 0.05, (160, 120), 6


@pytest.fixture(scope="module")
def recording(data, robot, tmp_path_factory):
    """A pick and place by an arm that is slower than its profile says."""
    path = min((p for p in find_episodes(data) if read_episode(p).info.success), key=lambda p: p.stat().st_size)
    source, start, rng = read_episode(path), read_start(read_sources(path)[1]), np.random.default_rng(0)
    world, folder = TwinWorld(with_servo(robot, LAG_S, DELAY_S)), tmp_path_factory.mktemp("imported")
    moments = world.reset([start], [0]) + world.step([source.commands])[0]
    with FootageWriter(folder / "film") as writer:
        for moment in range(0, len(moments), EVERY):
            for name, (rgb, depth_m) in moments[moment].views(size=SIZE).items():
                noisy_m = depth_m * (1 + 0.003 * depth_m * rng.standard_normal(depth_m.shape, np.float32))
                writer.add(name, Frame(source.stamps_s[moment], rgb, noisy_m * (rng.random(depth_m.shape) > 0.03)))
    true_joints = np.array([moment.joints for moment in moments])
    joints = true_joints + rng.normal(0, np.where(robot.upper < 0.2, 5e-5, 5e-4), true_joints.shape)
    info = source.info.model_copy(update={"profile": "dual_arm", "start": "start", "footage": "film"})
    write_start(replace(start, layout=None), folder / "start")
    write_episode(Episode(info, source.stamps_s, source.commands, joints), folder / "one.episode")
    scene = reconstruct(robot, start)
    truth = follow_tracks(scene, replace(source, tracks=np.array([moment.Ts_world_body for moment in moments])), path)
    return SimpleNamespace(folder=folder, path=folder / "one.episode", scene=scene, truth=truth, joints=true_joints)


def test_parts_are_tracked_and_are_exactly_still_or_exactly_carried(recording, robot):
    replay = read_replay(recording.scene, recording.path)
    Ts, truth = replay.Ts_world_part, recording.truth
    errors_m = np.linalg.norm((Ts - truth)[..., :3, 3], axis=-1)
    assert (replay.known != LOST).mean() > 0.95 and errors_m[replay.known == EXACT].max() < 0.004

    lifts_m = truth[..., 2, 3] - truth[0, :, 2, 3]
    moved = lifts_m.max(axis=0).argmax()
    assert lifts_m[:, moved].max() > 0.04 and (Ts[:20] == recording.scene.Ts_world_part).all()
    aloft = np.flatnonzero(lifts_m[:, moved] > 0.04)
    in_hands = invert(robot.tool_poses(robot.link_poses(replay.joints[aloft]))) @ Ts[aloft, moved, None]
    assert np.ptp(in_hands, axis=0).max(axis=(1, 2)).min() < 1e-6

    # The joints are noisy and the profile's servo is wrong, yet only the fingers that hold the part are stopped.
    stopped = np.abs(replay.joints - servo_path(robot, replay.joints[0], replay.commands)) > 1e-6
    arms = robot.upper > 0.2
    assert stopped[aloft].any(axis=0).tolist().count(True) == 1 and not stopped[aloft][:, arms].any()
    unadjusted = servo_path(robot, replay.joints[0], read_episode(recording.path).commands)
    assert np.abs(replay.joints - recording.joints).mean() < np.abs(unadjusted - recording.joints).mean() / 10


def test_what_vanishes_or_is_not_filmed_is_not_seen_and_the_cache_follows_the_footage(recording, tmp_path):
    episode, frames = read_episode(recording.path), list(read_frames(recording.folder / "film", "head"))[:4]
    for gone in False, True:
        with FootageWriter(tmp_path / "film") as writer:
            for index, frame in enumerate(frames):
                writer.add("head", frame._replace(depth_m=frame.depth_m + 0.2 * (gone and index > 1)))
        seen = track(recording.scene, episode, tmp_path / "film", tmp_path / "cache").seen
        assert seen[: EVERY + 1].all() and (seen[2 * EVERY] != gone).all() and not seen[4 * EVERY :].any()
    (tmp_path / "film" / "head.depth.nut").unlink()
    with pytest.raises(InputError, match="physeval depth"):
        track(recording.scene, episode, tmp_path / "film")


def test_recordings_fine_tune_mini_with_the_fitted_servo_and_without_what_is_held_out(
    recording, robot, tmp_path, caplog
):
    data, episode = shutil.copytree(recording.folder, tmp_path / "data"), read_episode(recording.path)
    for name, changes in ("held", {"held_out": True, "footage": "gone"}), ("broken", {"start": "gone"}):
        other = replace(episode, info=episode.info.model_copy(update=changes), joints=episode.joints + (name == "held"))
        write_episode(other, data / f"{name}.episode")
    train(data, tmp_path / "model", stage2_steps=2, batch=8, rollout_chunks=2)
    assert "Left out: Start" in caplog.text

    model, mini = load_model(tmp_path / "model"), load_model("mini")
    assert (model.card.steps, model.card.recordings) == ((mini.card.steps[0], 2), tuple(fingerprints(episode)))
    assert (model.card.servos[0].lag_s, model.card.servos[0].delay_s) == pytest.approx((LAG_S, DELAY_S), abs=0.005)
    errors = []
    for world in ImaginedWorld(robot, model), ImaginedWorld(robot, mini):
        world.reset([read_start(data / "start")], [0])
        joints = [moment.joints for chunk in np.split(episode.commands[:20], [3]) for moment in world.step([chunk])[0]]
        errors.append(np.abs(joints - recording.joints[1:21]).max())
    assert errors[0] < errors[1] / 5

    (shelf,) = model.codec.study([data / "one.episode"], tmp_path / "model" / "cache", model.card.servos).shelves
    assert shelf.robot.profile.servo_lag_s == model.card.servos[0].lag_s
    shelf.takes.known[:], truths = LOST, []

    def rehearse(tokens, truth):
        truths.append(truth[tokens.reference[:, -9].any(dim=-1)])
        return truth

    shelf.rehearse(model.codec.inputs, np.random.default_rng(0), 16, 1, rehearse)
    assert len(truths[0]) and not latent.loss(torch.ones_like(truths[0]), truths[0]).any()

    write_episode(
        replace(episode, info=episode.info.model_copy(update={"held_out": True})), tmp_path / "x" / "a.episode"
    )
    with pytest.raises(InputError, match="are held out"):
        train(tmp_path / "x", tmp_path / "none")


def test_a_video_codec_trains_on_the_recorded_frames(recording, tmp_path):
    """A stain that spreads is nothing that a rigid part could show."""
    data = shutil.copytree(recording.folder, tmp_path / "data", ignore=shutil.ignore_patterns("head.mkv", "*.nut"))
    with pytest.raises(InputError, match="no video of camera 'head'"):
        train(data, tmp_path / "model", preset="pixels", video_steps=0)
    frames = list(read_frames(recording.folder / "film", "head"))
    with FootageWriter(data / "film") as writer:
        for index, frame in enumerate(frames):
            frame.rgb[: 2 * index] = 255, 0, 255
            writer.add("head", frame)
    train(data, tmp_path / "model", "pixels", stage1_steps=1, stage2_steps=0, batch=1, rollout_chunks=1, video_steps=0)
    films = PRESETS["pixels"].build_codec().study([data / "one.episode"], tmp_path / "model" / "cache").films
    ((film, _),) = films.excerpts(np.random.default_rng(0), 0, 1, 8)
    last = film.clip(4 * EVERY - 7, film.stride(4 * EVERY - 7))[0][0][-1]
    np.testing.assert_allclose(last, picture_of(View(*frames[4][1:]), (64, 48)), atol=1e-3)
