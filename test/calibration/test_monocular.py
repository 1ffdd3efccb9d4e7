"""No trained depth model is needed: true depth, distorted as such a model distorts it, stands for its output."""

import json
import shutil

import cv2
import numpy as np
import pytest
import torch

from physeval_model.calibration.monocular import DepthModel
from physeval_model.calibration.monocular_files import MARKS_FILE, Estimator
from physeval_model.calibration.monocular_scale import to_metres
from physeval_model.cli.depth import depth
from physeval_model.errors import InputError
from physeval_model.geometry.drawing import Canvas
from physeval_model.recordings.episode import Episode, EpisodeInfo, write_episode
from physeval_model.recordings.footage import FootageWriter, Frame, read_frames
from physeval_model.recordings.start import STARTS, read_start
from physeval_model.scene.scene import reconstruct
from physeval_model.scene.sighting import robot_layer

START = read_start("place")


def distorted(depth_m, inverse=True):
    rng = np.random.default_rng(0)
    error = cv2.resize(rng.normal(size=(3, 4)), depth_m.shape[::-1], interpolation=cv2.INTER_CUBIC)
    wrong_m = np.where(depth_m > 0, depth_m, 3) * (1 + 0.02 * error / error.std())
    return 7.3 * cv2.GaussianBlur(1 / wrong_m if inverse else wrong_m, (0, 0), 1.5) - 2.1


def predict(rgb):
    return next(distorted(view.depth_m) for view in START.views.values() if np.array_equal(view.rgb, rgb))


def error_m(depth_m, camera):
    true_m = START.views[camera].depth_m
    return np.median(np.abs(depth_m - true_m)[(true_m > 0) & (true_m < 1.5)])


@pytest.fixture(scope="module")
def head(robot):
    mount, Ts_world_link = robot.cameras["head"], robot.link_poses(robot.joint_array(START.joints, "The start"))
    canvas = Canvas.blank(mount.camera, mount.pose(Ts_world_link))
    canvas.draw(robot_layer(robot), Ts_world_link, None)
    return canvas.camera, canvas.T_world_camera, canvas.view().depth_m


@pytest.fixture
def colour_only(tmp_path):
    return shutil.copytree(STARTS / "place", tmp_path / "start", ignore=shutil.ignore_patterns("*.depth.png"))


@pytest.mark.parametrize("inverse", [True, False])
def test_scale_shift_and_smooth_error_are_undone(head, inverse):
    scaled = to_metres(distorted(START.views["head"].depth_m, inverse), inverse, *head)
    assert error_m(scaled.depth_m, "head") < 0.008
    assert abs(scaled.table_m) < 0.008


def test_too_little_robot_and_output_that_does_not_fit_are_refused(head):
    output, (*camera, robot_m) = distorted(START.views["head"].depth_m), head
    with pytest.raises(InputError, match=r"the robot fills 0\.0% of the picture"):
        to_metres(output, True, *camera, 0 * robot_m)
    for wrong in -output, np.random.default_rng(0).random(output.shape), output * np.nan:
        with pytest.raises(InputError, match="the model's output"):
            to_metres(wrong, True, *head)


def test_a_colour_only_start_gets_marked_depth_and_measured_depth_stays(robot, colour_only):
    with pytest.raises(InputError, match="physeval depth"):
        reconstruct(robot, read_start(colour_only))
    estimator = Estimator(predict, True, "distorted", redo=True)
    assert [outcome.frames for outcome in estimator.fill_start(robot, colour_only)[0]] == [1, 1, 1]
    assert len(reconstruct(robot, read_start(colour_only)).parts) == len(reconstruct(robot, START).parts)
    assert json.loads((colour_only / MARKS_FILE).read_text())["cameras"]["head"]["model"] == "distorted"

    measured = shutil.copy(STARTS / "place" / "head.depth.png", colour_only)
    outcomes, table_m = estimator.fill_start(robot, colour_only)
    assert [outcome.camera for outcome in outcomes] == ["left_wrist", "right_wrist"]
    assert np.array_equal(cv2.imread(measured, -1), cv2.imread(str(STARTS / "place" / "head.depth.png"), -1))
    assert abs(table_m) < 0.001 and error_m(read_start(colour_only).views["left_wrist"].depth_m, "left_wrist") < 0.004


def test_footage_gets_depth_at_its_own_stamps(robot, tmp_path):
    info = EpisodeInfo(profile="dual_arm", start="start", joint_names=robot.joint_names, footage="film")
    joints = np.tile(robot.joint_array(START.joints, "The start"), (2, 1))
    write_episode(Episode(info, np.array([0, 0.2]), joints[1:], joints), tmp_path / "one.episode")
    with FootageWriter(tmp_path / "film") as writer:
        writer.add("head", Frame(0.02, START.views["head"].rgb, None))
        writer.add("head", Frame(0.12, 0 * START.views["head"].rgb, None))
    estimator = Estimator(lambda rgb: predict(rgb) if rgb.any() else np.zeros(rgb.shape[:2]), True, "distorted")
    (outcome,) = estimator.fill_footage(robot, tmp_path / "one.episode", tmp_path / "film", 0.0)
    seen, dark = read_frames(tmp_path / "film", "head")
    assert (outcome.frames, outcome.refused, seen.stamp_s) == (1, 1, 0.02)
    assert error_m(seen.depth_m, "head") < 0.006 and not dark.depth_m.any()
    assert not estimator.fill_footage(robot, tmp_path / "one.episode", tmp_path / "film", 0.0)


def test_a_tiny_model_loads_and_its_nonsense_is_not_written(colour_only, tmp_path, capsys):
    import transformers

    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=8, num_hidden_layers=4, num_attention_heads=1, out_indices=[1, 2, 3, 4], reshape_hidden_states=False
    )
    sizes = {"reassemble_hidden_size": 8, "neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 4, "head_hidden_size": 4}
    config, folder = transformers.DepthAnythingConfig(backbone_config=backbone, **sizes), tmp_path / "model"
    (network := transformers.DepthAnythingForDepthEstimation(config)).save_pretrained(folder)
    settings = {"size": {"height": 56, "width": 56}, "keep_aspect_ratio": True, "ensure_multiple_of": 14}
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_processor_type": "DPTImageProcessor"} | settings)
    )
    model = DepthModel(str(folder))
    assert model.inverse and model(START.views["head"].rgb).shape == (480, 640)

    before = sorted(colour_only.iterdir())
    with pytest.raises(InputError, match="Give --profile"):
        depth([colour_only], model=str(folder))
    with pytest.raises(InputError, match="Estimated 0 depth files, and could not make 3"):
        depth([colour_only], "dual_arm", str(folder))
    assert "head: no depth: the model's output" in capsys.readouterr().out and sorted(colour_only.iterdir()) == before

    (folder / "model.safetensors").unlink()
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="with safetensors weights"):
        DepthModel(str(folder))
