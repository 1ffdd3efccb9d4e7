"""The node with the shipped world model."""

import numpy as np

from physeval_model.recordings.start import read_start
from physeval_ros.client import RobotClient
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import CONTROLS, MOTION, VIEWS
from ros_client import arrive, skip
from xarm_stills import Stills, iou


def test_with_no_options_the_bundled_robot_moves_in_imagined_images(robot, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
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
        # Together these would double the time to the first image.
        imported = {line.rpartition("|")[2].strip() for line in sim.output.splitlines()}
        assert imported & {"torch", "diffusers", "torch._dynamo", "scipy.signal", "matplotlib", "mujoco"} == {"torch"}


def test_a_real_photograph_and_a_real_urdf(test_data, tmp_path):
    stills = Stills(test_data, tmp_path)
    targets = stills.joints(1)

    with SimProcess(Options(str(stills.profile), start=str(stills.start(0)))) as sim:
        with RobotClient(check=sim.check) as client:
            client.send_chunk(list(targets), list(targets.values()), 1 / 30)
            arrive(client, targets)
        with RobotClient(["head"], (*VIEWS, MOTION), sim.check) as viewer:
            frame = skip(viewer, 2)

    old_arm, new_arm = stills.mask(0), stills.mask(1)
    mask = np.reshape(frame.images["head", MOTION].data, (720, 1280, 4))[..., 3] > 0
    assert iou(mask, new_arm) > 0.88
    assert np.abs(frame.rgb("head").astype(int) - stills.rgb(0))[~old_arm & ~new_arm].mean() < 5
