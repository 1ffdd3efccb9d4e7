"""The node with the shipped world model."""

import json
import shutil

import cv2
import numpy as np
import yaml

from physeval_model.recordings.start import read_start
from physeval_ros.client import RobotClient
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import CONTROLS, MOTION, VIEWS
from ros_client import arrive, skip


def test_with_no_options_the_bundled_robot_moves_in_imagined_images(robot):
    start = read_start("place")
    with SimProcess(Options()) as sim, RobotClient(list(robot.cameras), VIEWS, sim.check) as client:
        first = client.next_frame()
        for camera, view in start.views.items():
            assert np.abs(first.rgb(camera).astype(int) - view.rgb).mean() < 8
            assert np.median(np.abs(first.depth_m(camera) - view.depth_m)) < 0.005

        target = start.joints["left_joint1"] + 0.3
        client.send_chunk(["left_joint1"], np.linspace(start.joints["left_joint1"], target, 9), 1 / 30)
        moved = arrive(client, {"left_joint1": target})[-1]
        assert (moved.rgb("head") != first.rgb("head")).any()
        assert (moved.rgb("left_wrist") != first.rgb("left_wrist")).any(axis=-1).mean() > 0.1

        with RobotClient(["head"], CONTROLS, sim.check) as viewer:
            controls = viewer.next_frame()
        assert controls.images["head", MOTION].encoding == "rgba8"
        for kind in CONTROLS:
            assert controls.rgb("head", kind).shape == first.rgb("head").shape
            assert controls.rgb("head", kind).std() > 0

        assert client.reset("stack", seed=1).success
        assert client.next_frame().joints == read_start("stack").joints
        assert sim.stop() == 0


def test_a_real_photograph_and_a_real_urdf(test_data, tmp_path):
    stills = test_data / "xarm7_stills"
    poses = json.loads((stills / "poses.json").read_text())
    camera = {"T_link_optical": poses["T_base_camera_optical"], "camera_info": str(stills / "camera_info.yaml")}
    profile = {
        "urdf": str(test_data / "robots/xarm_description/urdf/xarm7.urdf"),
        "cameras": {"head": {"link": "link_base", **camera}},
    }
    (tmp_path / "profile.yaml").write_text(yaml.safe_dump(profile))
    (tmp_path / "joints.yaml").write_text(yaml.safe_dump(poses["joint_positions"]["0"]))
    shutil.copyfile(stills / "rgb_0.png", tmp_path / "head.png")
    shutil.copyfile(stills / "depth_mm_0.png", tmp_path / "head.depth.png")
    targets = poses["joint_positions"]["1"]

    with SimProcess(Options(str(tmp_path / "profile.yaml"), start=str(tmp_path))) as sim:
        with RobotClient(check=sim.check) as client:
            client.send_chunk(list(targets), list(targets.values()), 1 / 30)
            arrive(client, targets)
        with RobotClient(["head"], (*VIEWS, MOTION), sim.check) as viewer:
            frame = skip(viewer, 2)

    old_arm, new_arm = (cv2.imread(str(stills / f"robot_mask_{i}.png"), cv2.IMREAD_GRAYSCALE) > 127 for i in (0, 1))
    mask = np.reshape(frame.images["head", MOTION].data, (720, 1280, 4))[..., 3] > 0
    assert (mask & new_arm).sum() / (mask | new_arm).sum() > 0.88
    photograph = cv2.imread(str(stills / "rgb_0.png"), cv2.IMREAD_COLOR_RGB)
    assert np.abs(frame.rgb("head").astype(int) - photograph)[~old_arm & ~new_arm].mean() < 5
