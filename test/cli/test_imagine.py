import av
import cv2
import numpy as np
import pytest

from physeval_model.imagination.open_loop import OUTLINE_RGB, replay
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import grown
from xarm_stills import Stills, iou

KINDS = "rgb", "depth", "motion", "robot_to_scene", "scene_to_gripper"


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_each_row_gives_one_frame_of_every_kind(physeval, robot, tmp_path):
    start, out, sweep = read_start("place"), tmp_path / "out", [-0.4, -0.3, -0.2]
    (tmp_path / "a.csv").write_text("left_joint1\n" + "\n".join(map(str, sweep)))
    status, printed = physeval("imagine", "--actions", tmp_path / "a.csv", "--out", out)
    assert status == 0
    assert "2 outlined parts" in printed

    world, targets = ImaginedWorld(robot), np.tile(robot.joint_array(start.joints, "place"), (3, 1))
    targets[:, 0] = sweep
    assert len(targets) % world.stride
    world.reset([start], [0])
    moments = world.step([world.filled(targets)])[0][:3]
    for camera, view in moments[2].views().items():
        assert {p.name for p in (out / camera).iterdir()} == {f"{k}_{i:04}.png" for k in KINDS for i in range(3)}
        assert np.array_equal(read(out / camera / "rgb_0002.png")[..., ::-1], view.rgb)
        assert np.abs(read(out / camera / "depth_0002.png") - 1000 * view.depth_m).max() < 0.51
        assert read(out / camera / "motion_0002.png").shape == (480, 640, 4)
    reached = np.genfromtxt(out / "joints.csv", delimiter=",", names=True)
    assert reached.dtype.names == ("step", *robot.joint_names)
    assert np.allclose(reached.tolist(), [[i, *moment.joints] for i, moment in enumerate(moments)], atol=1e-6)
    with av.open(str(out / "video.mp4")) as video:
        assert len(list(video.decode())) == 3
    assert (read(out / "movable.png")[..., ::-1] == OUTLINE_RGB).all(axis=-1).sum() > 500


def test_frames_are_made_only_as_they_are_taken(robot):
    world, asked = ImaginedWorld(robot), []
    first, step = world.reset([read_start("place")], [0])[0], world.step
    world.step = lambda chunks: asked.append(len(chunks[0])) or step(chunks)
    next(replay(world, np.tile(first.joints, (10_000, 1))))
    assert asked == [world.stride]


def test_an_earlier_run_is_left_alone(physeval, tmp_path):
    (tmp_path / "a.csv").write_text("left_joint1\n0\n")
    status, printed = physeval("imagine", "--actions", tmp_path / "a.csv", "--out", tmp_path)
    assert status == 1
    assert "is not an empty folder" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("left_joint1\n0\nfar\n", [], "line 3 gives 'far' for left_joint1"),
        ("left_joint1\n0\n", ["--model", "pixels"], "physeval train --preset pixels"),
        ("left_joint1\n0\n", ["--start", "nowhere"], "Start 'nowhere'"),
    ],
)
def test_bad_input_writes_nothing(physeval, tmp_path, text, options, cause):
    (tmp_path / "a.csv").write_text(text)
    status, printed = physeval("imagine", "--actions", tmp_path / "a.csv", "--out", tmp_path / "out", *options)
    assert status == 1
    assert cause in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("old", "new"), [(0, 1), (1, 2), (2, 0)])
def test_a_photographed_arm_moves_to_the_joints_of_another_photograph(physeval, test_data, tmp_path, old, new):
    stills, out = Stills(test_data, tmp_path), tmp_path / "out"
    robot, targets = Robot(stills.profile), stills.joints(new)
    travel = robot.joint_array(targets, "") - robot.joint_array(stills.joints(old), "")
    rows = int(np.abs(travel / robot.max_speed / robot.period_s).max()) + 8
    (tmp_path / "a.csv").write_text("\n".join([",".join(targets), *[",".join(map(str, targets.values()))] * rows]))
    options = "--profile", stills.profile, "--start", stills.start(old), "--actions", tmp_path / "a.csv"
    assert physeval("imagine", *options, "--out", out)[0] == 0
    bgr, depth_mm, motion, robot_to_scene, scene_to_gripper = (read(out / f"head/{k}_{rows - 1:04}.png") for k in KINDS)
    rgb, arm = bgr[..., ::-1].astype(int), motion[..., 3] > 0
    assert iou(arm, stills.mask(new)) >= 0.88
    assert np.array_equal(robot_to_scene.any(axis=-1), arm)
    assert not scene_to_gripper.any()

    # The other photograph shows what was behind the old arm.
    vacated = stills.mask(old) & ~grown(arm | stills.mask(new), 10)
    colour_errors = [np.abs(image.astype(int) - stills.rgb(new))[vacated].mean() for image in (rgb, stills.rgb(old))]
    measured = vacated & (stills.depth_mm(old) > 0) & (stills.depth_mm(new) > stills.depth_mm(old) + 100.0)
    left_behind = np.abs(depth_mm.astype(int) - stills.depth_mm(old))[measured] < 30
    assert colour_errors[0] < 0.8 * colour_errors[1]
    outline = grown(vacated, 2) & grown(~stills.mask(old), 2) & ~grown(arm, 3)
    edges = [np.abs(np.gradient(image.mean(axis=-1)))[:, outline].mean() for image in (rgb, stills.rgb(old))]
    assert edges[0] < 0.3 * edges[1]
    assert left_behind.mean() < 0.02

    room = ~arm & ~grown(stills.mask(old), 60)
    assert (room & (stills.depth_mm(old) == 0)).sum() > 10_000
    assert np.array_equal(rgb[room], stills.rgb(old)[room])
    assert np.array_equal(depth_mm[room], stills.depth_mm(old)[room])


def test_sampling_steps_that_the_model_cannot_take_are_refused(physeval, tmp_path):
    (tmp_path / "a.csv").write_text("left_joint1\n0\n")
    status, printed = physeval(
        "imagine", "--actions", tmp_path / "a.csv", "--out", tmp_path / "o", "--sampling-steps", 4
    )
    assert status == 1 and "trained to predict in 1" in printed
