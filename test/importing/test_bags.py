"""Bags, against the numbers and pictures that were put into them."""

import struct
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from bag_writer import Bag, encoded
from bags import read_bag
from physeval_model.importing.run import Import
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot

COLOUR, DEPTH = "/camera/head/color/image_raw", "/camera/head/aligned_depth_to_color/image_raw"
RNG = np.random.default_rng(0)
RGBS, DEPTHS_MM = RNG.integers(0, 256, (11, 12, 17, 3), np.uint8), RNG.integers(300, 3000, (11, 12, 17), np.uint16)
DEPTHS_MM[:, 0] = 0
MOMENTS_S = np.arange(31) / 30


def path(robot, time_s):
    """A straight line, which interpolation must give exactly."""
    return robot.home + np.multiply.outer(time_s, np.linspace(0.01, -0.02, len(robot.home)))


def second(robot, bag=None, pictures=True, **times):
    """States at 50 Hz, and a camera at 10."""
    bag = bag or Bag()
    for time_s in np.arange(51) / 50:
        bag.joints("/joint_states", time_s, robot.joint_names, path(robot, time_s), **times)
    for number, rgb in enumerate(RGBS if pictures else ()):
        bag.image(COLOUR, number / 10, rgb, **times)
    return bag


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_every_storage_is_aligned_by_header_stamps(robot, imported, tmp_path, storage):
    bag = second(robot, Bag(storage, latency_s=500), pictures=False)
    for step in range(30):
        bag.joints("/joint_commands", step / 30, robot.joint_names, path(robot, step / 30 + 0.1), late_s=0.3)
    for number in range(11):
        bag.image(COLOUR, number / 10, RGBS[number], late_s=0.25)
        bag.image(DEPTH, number / 10 + 0.002, DEPTHS_MM[number], "16UC1", late_s=0.6)
    got = imported(bag.write(tmp_path / "bag"))
    np.testing.assert_allclose(got.episode.stamps_s, MOMENTS_S)
    np.testing.assert_allclose(got.episode.joints, path(robot, MOMENTS_S), atol=1e-6)
    np.testing.assert_allclose(got.episode.commands, path(robot, MOMENTS_S[:-1] + 0.1), atol=1e-6)
    stamps_s, rgbs, depths_m = zip(*got.frames["head"], strict=True)
    np.testing.assert_allclose(stamps_s, np.arange(11) / 10)
    np.testing.assert_array_equal(rgbs, RGBS)
    np.testing.assert_allclose(depths_m, DEPTHS_MM / 1000, atol=1e-6)
    assert not got.entry.dropped and not got.episode.info.uncommanded
    assert "No pictures are found for left_wrist" in got.notes


def test_with_no_stamps_receive_times_are_used_and_with_no_commands_next_states(robot, imported, tmp_path):
    got = imported(second(robot, stamp_s=None).write(tmp_path / "bag"))
    np.testing.assert_allclose(got.episode.joints, path(robot, MOMENTS_S), atol=1e-6)
    np.testing.assert_array_equal(got.episode.commands, got.episode.joints[1:])
    assert got.episode.info.uncommanded == list(robot.joint_names)
    assert "/joint_states has no stamps" in got.notes and "No commands are recorded." in str(got.report)
    assert not read_start(got.start).views["head"].depth_m.any()
    assert not (got.start / "head.depth.png").exists()


def test_every_encoding_gives_the_same_picture(robot, imported, tmp_path):
    bag, depths_m = second(robot, pictures=False), np.where(DEPTHS_MM, np.float32(DEPTHS_MM / 1000), np.float32("nan"))
    scale, shift = 100 * 101, 1 - 100 * 101 / 10
    inverses = np.nan_to_num(scale / depths_m + shift).round().astype(np.uint16)
    for number, rgb in enumerate(RGBS):
        time_s = number / 10
        bag.image(COLOUR, time_s, rgb[..., ::-1], "bgr8", padding=5)
        bag.image(DEPTH, time_s, depths_m[number], "32FC1", padding=4)
        for side, form, image in (("left", "16UC1", DEPTHS_MM), ("right", "32FC1", inverses)):
            data = struct.pack("<iff", 0, scale, shift) + encoded(image[number], ".png")
            topic = DEPTH.replace("head", f"{side}_wrist")
            bag.compressed(f"{topic}/compressedDepth", time_s, f"{form}; compressedDepth png", data)
        bag.jpeg(COLOUR.replace("head", "left_wrist"), time_s, rgb)
        bag.compressed(COLOUR.replace("head", "right_wrist"), time_s, "png", encoded(rgb[..., ::-1], ".png"))
    frames = imported(bag.write(tmp_path / "bag")).frames
    jpegs = [cv2.imdecode(np.frombuffer(encoded(rgb[..., ::-1]), np.uint8), cv2.IMREAD_COLOR_RGB) for rgb in RGBS]
    for camera, rgbs, step_m in (("head", RGBS, 0), ("left_wrist", jpegs, 0), ("right_wrist", RGBS, 0.001)):
        np.testing.assert_array_equal([frame.rgb for frame in frames[camera]], rgbs)
        np.testing.assert_allclose([frame.depth_m for frame in frames[camera]], DEPTHS_MM / 1000, atol=step_m + 1e-6)


def test_commands_of_every_type_are_matched_by_name_and_the_rest_hold(robot, imported, tmp_path):
    bag, names = second(robot), robot.joint_names
    bag.joints("/joint_commands", 0.1, [names[2], names[0]], [-0.5, -0.4])
    bag.joints("/joint_commands", 0.5, [names[0]], [-0.45], stamp_s=None)
    bag.chunk("/action_chunk", 0.2, [names[1]], 1 / 15, [[0.7], [0.8]], stamp_s=None)
    bag.trajectory("/joint_trajectory", 0.1, [names[3]], {0.2: [0.12]}, stamp_s=0.5)
    bag.joints("/joint_commands", 0.6, ["elbow"], [1.0])
    bag.joints("/joint_commands", 0.7, [names[0]], [np.nan])
    got, home = imported(bag.write(tmp_path / "bag")), robot.home
    wanted = [
        [home[0]] * 3 + [-0.4] * 12 + [-0.45] * 15,
        np.interp(np.arange(1, 31), [6, 8, 10], [home[1], 0.7, 0.8]),
        [home[2]] * 3 + [-0.5] * 27,
        np.interp(np.arange(1, 31), [15, 21], [home[3], 0.12]),
    ]
    np.testing.assert_allclose(got.episode.commands[:, :4].T, wanted, atol=1e-6)
    assert got.episode.info.uncommanded == list(names[4:])
    assert [why[:51] for why in got.entry.dropped] == [
        "commands on /joint_commands: It names joint 'elbow'",
        "commands on /joint_commands: Point 0 gives nan for ",
    ]


def test_the_wire_gives_topics_names_and_units(robot, imported, tmp_path):
    (tmp_path / "mine.yaml").write_text("""
        extends: dual_arm
        cameras: {head: {}}
        wire:
          conventions: {left_joint1: {unit: deg, sign: -1}}
          states: {left: {joints: {a: left_joint1}}, rest: {}}
          commands: {positions: {type: Float64MultiArray, joints: [left_joint2, left_joint1]}}
          cameras: {head: {color: front/rgb}}
        """)
    bag = Bag()
    for time_s in np.arange(11) / 10:
        joints = dict(zip(robot.joint_names, path(robot, time_s), strict=True))
        bag.joints("/cell/left", time_s, ["a"], [-np.degrees(joints.pop("left_joint1"))])
        joints |= {
            "left_joint7": -joints["left_gripper"] / 2,
            "left_joint8": joints.pop("left_gripper") / 2,
            "wheel": 9,
        }
        bag.joints("/cell/rest", time_s, list(joints)[::-1], list(joints.values())[::-1])
        bag.image("/cell/front/rgb", time_s, RGBS[0])
    bag.array("/cell/positions", 0, [0.65, 30])
    got = imported(bag.write(tmp_path / "bag"), Robot(tmp_path / "mine.yaml", draft=True))
    np.testing.assert_allclose(got.episode.joints, path(robot, MOMENTS_S), atol=1e-6)
    np.testing.assert_allclose(got.episode.commands[:, :2], [[-np.pi / 6, 0.65]] * 30, atol=1e-6)
    assert "does not know: wheel" in got.notes
    assert (got.out / "profile.yaml").read_text() == "extends: ../mine.yaml\n"


def test_what_is_dropped_is_counted_with_its_reason(robot, imported, tmp_path):
    bag = second(robot, pictures=False)
    bag.joints("/joint_states", 0.51, robot.joint_names, robot.home * np.nan)
    bag.joints("/joint_states", 0.61, robot.joint_names, robot.home, stamp_s=0.3)
    for number in range(-1, 13):
        jpeg = encoded(RGBS[0])
        bag.compressed(f"{COLOUR}/compressed", number / 10, "jpeg", jpeg[:-40] if number == 5 else jpeg)
        if number != 3:
            bag.image(DEPTH, number / 10, np.full((12, 17), 1000 + number, np.uint16), "16UC1")
    got = imported(bag.write(tmp_path / "bag"))
    assert got.entry.dropped == {
        "messages on /joint_states: a position is missing, or is not finite": 1,
        "messages on /joint_states: not stamped later than the one before": 1,
        "frames of head: before the episode begins": 1,
        "frames of head: no depth image has their stamp": 1,
        "frames of head: not a whole image of up to 4096 pixels a side": 1,
        "frames of head: after the last joint state": 2,
    }
    assert [round(frame.depth_m[0, 0] * 1000) - 1000 for frame in got.frames["head"]] == [0, 1, 2, 4, 6, 7, 8, 9, 10]
    np.testing.assert_allclose(got.episode.joints, path(robot, MOMENTS_S), atol=1e-6)


def test_a_start_has_the_median_depth_of_the_frames_before_anything_moves(robot, imported, tmp_path):
    bag = Bag()
    for number, depth_mm in enumerate(DEPTHS_MM):
        bag.joints("/joint_states", number / 10, robot.joint_names, robot.home + 0.005 * (number > 4))
        bag.image(COLOUR, number / 10, RGBS[0])
        bag.image(DEPTH, number / 10, depth_mm, "16UC1")
    start = read_start(imported(bag.write(tmp_path / "bag")).start)
    np.testing.assert_allclose(start.views["head"].depth_m, np.median(DEPTHS_MM[:5], axis=0) / 1000, atol=1e-6)
    np.testing.assert_allclose(list(start.joints.values()), robot.home)


def test_a_bag_that_the_released_node_wrote_gives_its_own_targets(imported):
    bag = Path(__file__).parents[1] / "released" / "bag_1" / "episode_0001"
    got, topics = imported(bag), read_bag(bag)
    stamps_s = np.array([m.header.stamp.sec + m.header.stamp.nanosec / 1e9 for m in topics["/joint_states"]])
    targets = np.array([message.position for message in topics["/joint_targets"]])
    assert got.entry.depth == ["head", "left_wrist", "right_wrist"] and not got.episode.info.uncommanded
    assert len(got.episode.joints) == int((stamps_s[-1] - stamps_s[0]) * 30 + 0.03) + 1
    assert np.ptp(got.episode.commands, axis=0).max() > 0
    assert all(np.abs(targets - row).max(axis=1).min() < 1e-6 for row in got.episode.commands)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_truncated_bag_is_named(robot, imported, tmp_path, storage):
    bag = second(robot, Bag(storage)).write(tmp_path / "bag")
    file = bag if storage == "ros1" else next(bag.glob("bag*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert imported(bag).error.startswith(f"{bag} is cut short or damaged")


def test_a_missing_state_topic_is_named_with_the_choices(robot, imported, tmp_path):
    bag = second(robot)
    bag.rows = [(at, topic.replace("states", "state"), *rest) for at, topic, *rest in bag.rows]
    assert "on /joint_states (wire.states, or --state). Such topics in it: /joint_state." in (
        imported(written := bag.write(tmp_path / "bag")).error
    )
    assert len(imported(written, state=("/joint_state",)).episode.joints) == 31


def test_ten_times_as_long_takes_the_same_memory(robot, tmp_path):
    peaks, depth_mm = [], np.full((240, 320), 700, np.uint16)
    for seconds in (3, 30):
        bag = Bag()
        for time_s in np.arange(5 * seconds) / 5:
            bag.joints("/joint_states", time_s, robot.joint_names, robot.home)
            bag.jpeg(COLOUR, time_s, np.zeros((240, 320, 3), np.uint8))
            bag.image(DEPTH, time_s, depth_mm, "16UC1")
        written = bag.write(tmp_path / f"bag_{seconds}")
        tracemalloc.start()
        assert Import().run(robot, [written], tmp_path / f"out_{seconds}").new == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The longer one's depth alone is 23 MB.
    assert peaks[1] < peaks[0] + 2**20
