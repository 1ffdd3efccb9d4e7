"""LeRobot and ALOHA, against what PyAV, pyarrow and OpenCV read from the same files."""

import json

import av
import cv2
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from bag_writer import encoded
from lerobot_writer import H264, SHORT_GROUPS, Take, write_lerobot
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.run import Import
from physeval_model.recordings.episode import read_episode
from physeval_model.recordings.footage import read_frames
from physeval_model.robot.robot import Robot

RNG = np.random.default_rng(0)
RGBS = np.array([np.roll(cv2.resize(RNG.integers(0, 256, (8, 8, 3), np.uint8), (64, 64)), n, 0) for n in range(12)])
DEPTHS_MM = RNG.integers(0, 4000, (12, 64, 64), np.uint16)


def take(robot, shift=0.0):
    states = robot.home + np.linspace(0, -0.011, 12)[:, None] + shift
    return Take(states, states - 0.002, {"cam_high": RGBS})


def decoded(path):
    with av.open(str(path)) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


@pytest.mark.parametrize(
    ("version", "codec", "is_copied"),
    [
        ("v2.0", H264, True),
        ("v2.1", None, False),
        ("v3.0", SHORT_GROUPS, True),
        ("v3.0", H264, False),
        ("v3.0", None, False),
    ],
)
def test_lerobot_gives_each_episode_its_own_rows_and_frames(robot, imported, tmp_path, version, codec, is_copied):
    takes = [take(robot), take(robot, -0.001)]
    takes[1].frames = {"cam_high": RGBS[::-1]}
    root = write_lerobot(tmp_path / "set", takes, 30, version, codec)
    got = imported(root)
    assert [entry.name for entry in got.report.imported] == ["episode_000000", "episode_000001"]
    np.testing.assert_array_equal(got.episode.joints, np.float32(takes[1].states))
    np.testing.assert_array_equal(got.episode.commands, np.float32(takes[1].actions[:-1]))
    wanted = list(decoded(max(root.rglob("*.mp4"))))[-12:] if codec else RGBS[::-1]
    np.testing.assert_array_equal([frame.rgb for frame in got.frames["head"]], wanted)
    np.testing.assert_allclose([frame.stamp_s for frame in got.frames["head"]], np.arange(12) / 30, atol=5.1e-4)
    with av.open(str(got.out / "footage" / "episode_000001" / "head.mkv")) as container:
        assert (container.streams.video[0].codec_context.pix_fmt == "yuv420p") == is_copied
    assert got.episode.info.instruction == "pick it up"


def test_names_are_believed_unless_order_units_and_rate_are_given(robot, imported, tmp_path):
    """As from openpi's converter: the names say right arm first, and the rate is 50, whatever the truth."""
    true, names = take(robot), list(np.roll(robot.joint_names, 7))
    sizes = np.tile([180 / np.pi] * 6 + [1000], 2)
    root = write_lerobot(tmp_path / "set", [Take(true.states * sizes, None, true.frames)], 50, "v2.1", None, names)
    error, units = imported(root).error, {"": "deg", "left_gripper": "mm", "right_gripper": "mm"}
    assert "far outside its limits" in error and "Try --units deg,left_gripper=mm,right_gripper=mm" in error
    np.testing.assert_allclose(imported(root, units=units).episode.joints[0], np.roll(true.states[0], 7), atol=1e-6)
    got = imported(root, units=units, joints=robot.joint_names, rate_hz=15)
    np.testing.assert_allclose(got.episode.joints[::2], true.states, atol=1e-6)
    assert got.frames["head"][-1].stamp_s == pytest.approx(11 / 15, abs=1e-3)


def test_actions_that_are_no_joint_targets_are_refused(robot, imported, tmp_path):
    deltas = take(robot)
    deltas.actions = np.zeros_like(deltas.states)
    root = write_lerobot(tmp_path / "set", [deltas], 30, codec=None)
    assert "--action none" in imported(root).error
    assert "Its columns: observation.state, action," in imported(root, action=("actions",)).error
    assert imported(root, action=("none",)).episode.info.uncommanded == list(robot.joint_names)


def test_a_truncated_video_or_table_is_named_and_loses_no_other_episode(robot, imported, tmp_path):
    root = write_lerobot(tmp_path / "set", [take(robot, -0.001 * n) for n in range(3)], 30, "v2.1")
    files = min(root.rglob("*.mp4")), max(root.rglob("*.parquet"))
    for file in files:
        file.write_bytes(file.read_bytes()[:-200])
    report = imported(root).report
    assert [entry.name for entry in report.imported] == ["episode_000001"]
    assert all(e.error.startswith(f"{file} is cut short") for e, file in zip(report.refused, files, strict=True))


def test_a_dataset_cannot_name_files_outside_itself(robot, imported, tmp_path):
    info = write_lerobot(tmp_path / "set", [take(robot)], 30, codec=None) / "meta" / "info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"data_path": "../other.parquet"}))
    assert "outside the dataset" in imported(tmp_path / "set").error


@pytest.mark.parametrize("compressed", [False, True])
def test_aloha_raw_and_compressed_with_depth(robot, imported, tmp_path, compressed):
    true, jpegs = take(robot), [np.frombuffer(encoded(rgb), np.uint8) for rgb in RGBS]
    with h5py.File(path := tmp_path / "episode_3.hdf5", "w") as file:
        file["observations/qpos"], file["action"] = true.states, true.actions
        for camera in ("cam_high", "cam_left_wrist", "cam_low"):
            padded = [np.pad(jpeg, (0, 5000 - len(jpeg))) for jpeg in jpegs]
            file[f"observations/images/{camera}"] = padded if compressed else RGBS
        file["observations/images_depth/cam_high"] = DEPTHS_MM
    got = imported(path)
    assert got.entry.cameras == {"head": "cam_high", "left_wrist": "cam_left_wrist"} and got.entry.depth == ["head"]
    assert "no camera for cam_low" in got.notes and "--rate 50" in got.notes
    np.testing.assert_array_equal(got.episode.commands, np.float32(true.actions[:-1]))
    wanted = [cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in jpegs] if compressed else RGBS
    np.testing.assert_array_equal([frame.rgb for frame in got.frames["head"]], wanted)
    np.testing.assert_allclose([frame.depth_m for frame in got.frames["head"]], DEPTHS_MM / 1000, atol=1e-6)
    other = imported(path, rate_hz=50, bgr=True, cameras={"head": "cam_low"})
    assert len(other.episode.joints) == 7 and other.entry.depth == []
    np.testing.assert_array_equal(other.frames["head"][0].rgb, wanted[0][..., ::-1])
    path.write_bytes(path.read_bytes()[:-1000])
    assert imported(path).error.startswith(f"{path} is cut short")


def panda(folder):
    """Seven hinges with a Franka's limits, and two fingers."""
    limits = [
        (-2.9, 2.9),
        (-1.8, 1.8),
        (-2.9, 2.9),
        (-3.1, 0),
        (-2.9, 2.9),
        (0, 3.8),
        (-2.9, 2.9),
        (0, 0.04),
        (0, 0.04),
    ]
    shape, parts = '<visual><geometry><box size="0.02 0.02 0.05"/></geometry></visual>', []
    for n, (lower, upper) in enumerate(limits, 1):
        axis, origin = ("0 0 1" if n % 2 else "0 1 0") if n < 9 else "0 -1 0", f"0 {(n > 7) * (8.5 - n) * 0.02} 0.1"
        parts.append(
            f'<link name="link{n}">{shape}</link><joint name="joint{n}" type="{"prismatic" if n > 7 else "revolute"}">'
            f'<parent link="link{min(n - 1, 7)}"/><child link="link{n}"/><origin xyz="{origin}"/><axis xyz="{axis}"/>'
            f'<limit lower="{lower}" upper="{upper}" velocity="2.6" effort="10"/></joint>'
        )
    (folder / "panda.urdf").write_text(f'<robot name="panda"><link name="link0"/>{"".join(parts)}</robot>')
    (folder / "panda.yaml").write_text("""
        urdf: panda.urdf
        rate_hz: 15
        cameras: {wrist_image_left: {link: link7}, exterior_image_1_left: {}, exterior_image_2_left: {}}
        grippers: {gripper: {joints: {joint8: 0.5, joint9: 0.5}}}
        """)
    return Robot(folder / "panda.yaml", draft=True)


def test_the_public_lerobot_v3_sample(test_data, tmp_path):
    """Its table holds one number a row where the arm's seven should be, so it must be said which joint that is."""
    root, robot = test_data / "lerobot_v3", panda(tmp_path)
    (refused,) = Import().run(robot, [root], tmp_path / "out").refused
    assert "joint_positions (1) and observation.state.gripper_position (1) has 2 numbers" in refused.error
    overrides = Overrides(joints=("joint1", "gripper"), units={"gripper": "-fraction"})
    report = Import(overrides).run(robot, [root], tmp_path / "out")
    assert list(report.imported[0].cameras) == ["exterior_image_2_left"]
    for key in ("wrist_image_left", "exterior_image_1_left"):
        assert f"The video of observation.image.{key} is missing" in str(report)
    table, episode = pq.read_table(next(root.glob("data/*/*"))), read_episode(next(tmp_path.rglob("*.episode")))
    np.testing.assert_array_equal(episode.commands[:, 0], table["action.joint_position"].to_numpy()[:-1])
    np.testing.assert_allclose(1 - episode.commands[:, 7] / 0.08, table["action.gripper_position"][:-1], atol=1e-6)
    ours, theirs = tmp_path / "out/footage/episode_000000", next(root.rglob("*.mp4"))
    frames = zip(read_frames(ours, "exterior_image_2_left"), decoded(theirs), strict=True)
    assert [np.array_equal(frame.rgb, rgb) for frame, rgb in frames] == [True] * 722


def test_lerobot_depth_is_no_camera_and_unnamed_actions_follow_the_state(robot, imported, tmp_path):
    true, frames = take(robot), {"depth.top": RGBS[::-1], "front": RGBS[::-1], "top": RGBS}
    rolled = Take(np.roll(true.states, 7, 1), np.roll(true.actions, 7, 1), frames)
    root = write_lerobot(tmp_path / "set", [rolled], 30, "v2.1", None, list(np.roll(robot.joint_names, 7)))
    info = json.loads((root / "meta/info.json").read_text())
    info["features"]["action"]["names"] = None
    info["features"]["observation.images.front"]["info"] = {"video.is_depth_map": True}
    (root / "meta/info.json").write_text(json.dumps(info))
    got = imported(root)
    assert got.entry.cameras == {"head": "observation.images.top"} and "Left out as depth" in got.notes
    np.testing.assert_array_equal(got.episode.commands, np.float32(true.actions[:-1]))


def test_aloha_depth_in_floats_may_be_millimetres_and_bytes_are_refused(robot, imported, tmp_path):
    for kind in np.float32, np.uint8:
        with h5py.File(tmp_path / f"{kind.__name__}.hdf5", "w") as file:
            file["observations/qpos"], file["observations/images/cam_high"] = take(robot).states, RGBS
            file["observations/images_depth/cam_high"] = DEPTHS_MM.astype(kind)
    np.testing.assert_allclose(imported(tmp_path / "float32.hdf5").frames["head"][0].depth_m, DEPTHS_MM[0] / 1000, 1e-6)
    assert "has 8 bits" in imported(tmp_path / "uint8.hdf5").error


@pytest.mark.parametrize(("version", "marked", "expected"), [("v2.1", 11, [True, False]), ("v3.0", -1, [None, None])])
def test_next_success_gives_the_outcomes_unless_no_row_is_marked(robot, imported, tmp_path, version, marked, expected):
    root = write_lerobot(tmp_path / "set", [take(robot), take(robot, -0.001)], 30, version)
    for path in root.glob("data/*/*.parquet"):
        table = pq.read_table(path)
        pq.write_table(table.append_column("next.success", [table["index"].to_numpy() == marked]), path)
    info = json.loads((root / "meta/info.json").read_text())
    info["features"]["next.success"] = {"dtype": "bool", "shape": [1]}
    (root / "meta/info.json").write_text(json.dumps(info))
    assert [entry.success for entry in imported(root).report.imported] == expected
