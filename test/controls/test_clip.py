"""The drawing in torch. Numba's is the oracle, and every pair of points is that of the tree."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from devices import DEVICES
from physeval_model.controls.clip import draw_clip, draw_with_torch, heatmaps
from physeval_model.controls.colours import heatmap
from physeval_model.geometry import torch_distances
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.cloud_search import SLACK_M
from physeval_model.geometry.drawing import STUDIO, Canvas, Layer
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.torch_drawing import DeviceLayer
from physeval_model.recordings.start import read_start
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.twin.demonstrator import attempt

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def grasp(robot):
    """The poses of a hand as it comes down, closes and lifts, and the scene as it was before."""
    start = read_start("place")
    targets, scene = attempt(robot, start, "place", np.random.default_rng(0), sloppiness=0), reconstruct(robot, start)
    closing = np.diff(targets[:, [gripper.joint for gripper in robot.grippers]].sum(axis=1)).argmin()
    Ts, painter = robot.link_poses(targets[closing + np.array([-20, -8, 6, 20])]), Painter(scene)
    cameras = robot.select_cameras(None, (80, 64))
    return Ts, {name: painter.scenery(name, c, Ts[0], scene.Ts_world_part, False) for name, c in cameras.items()}


@pytest.mark.parametrize("device", DEVICES)
def test_torch_draws_what_numba_draws(robot, grasp, device):
    expected = draw_clip(robot, *grasp, CPU)
    found = [images.cpu() for images in draw_with_torch(robot, *grasp, device)]
    ours, theirs = found[0][..., 3] == 255, expected.motion[..., 3] == 255
    assert ((ours & theirs).sum(dim=(2, 3)) / (ours | theirs).sum(dim=(2, 3))).min() > 0.995
    assert ((found[0].int() - expected.motion).abs().amax(dim=-1) > 1)[theirs].float().mean() < 0.005
    assert torch.equal(found[1].isfinite(), ours)
    assert torch.equal(found[2].isfinite(), expected.scene_to_gripper_m.isfinite())
    for found_m, expected_m in zip(found[1:], expected[1:], strict=True):
        assert (expected_m < 0.005).sum() > 20
        assert (found_m - expected_m)[found_m.isfinite() & expected_m.isfinite()].abs().max() < 0.001


@pytest.mark.parametrize("device", DEVICES)
def test_a_scene_with_no_depth_is_out_of_range(robot, grasp, device):
    Ts, blank = grasp[0][:1], {name: Canvas.blank(seen.camera, seen.T_world_camera) for name, seen in grasp[1].items()}
    clip = draw_with_torch(robot, Ts, blank, device)
    assert (clip.robot_to_scene_m[clip.motion[..., 3] > 0] == RANGE_M).all()
    assert clip.scene_to_gripper_m.isinf().all()


@pytest.mark.parametrize("device", DEVICES)
def test_a_textured_floor_that_passes_behind_the_camera(device):
    texture = np.random.default_rng(0).integers(0, 255, (4, 6, 3))
    vertices, faces = (
        np.array([[-1, 0.2, -1], [1, 0.3, -1], [1, 0.3, 2], [-1, 0.2, 2]]),
        np.array([[0, 1, 2], [0, 2, 3]]),
    )
    layer = Layer([[Mesh.build(vertices, faces, texture, np.array([[0, 0], [5, 0], [5, 3], [0, 3]])[faces])]])
    canvas, T = Canvas.blank(Camera(40, 30, 30.0, 35.0, 19.3, 14.1), np.eye(4)), np.eye(4)[None]
    canvas.draw(layer, T, STUDIO)
    drawn = DeviceLayer(layer, device).draw([canvas.camera], T, T[None], STUDIO)
    pixels, points, rgb = (tensor.cpu().numpy() for tensor in drawn)
    assert len(pixels) > 300 and np.array_equal(pixels, np.flatnonzero(canvas.nearness))
    assert np.allclose(points[:, 2], 1 / canvas.nearness.ravel()[pixels], atol=1e-4)
    assert np.abs(rgb.astype(int) - canvas.rgb.reshape(-1, 3)[pixels]).max() <= 3
    T_far = T + np.outer([0, 0, -9, 0], [0, 0, 0, 1])
    assert not len(DeviceLayer(layer, device).draw([canvas.camera], T, T_far[None], STUDIO).pixels)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [1, 8, 9, 513])
def test_the_tree_finds_the_nearest_point(count, device, monkeypatch):
    monkeypatch.setattr(torch_distances, "MOST_POINTS", 128)
    points, cloud = np.split(np.random.default_rng(count).normal(0, 0.05, (300 + count, 3)).astype(np.float32), [300])
    found = torch_distances.to_cloud(torch.tensor(points, device=device), torch.tensor(cloud, device=device))
    errors_m = found.cpu().numpy() - cdist(points, cloud).min(axis=1).clip(max=RANGE_M)
    assert errors_m.min() > -1e-6 and errors_m.max() < SLACK_M + 1e-6


@pytest.mark.parametrize("device", DEVICES)
def test_heatmaps_have_the_colours_of_the_scale(device):
    distances_m = np.append(np.linspace(0, 0.4, 1000) ** 2, np.inf).astype(np.float32)[None]
    found = heatmaps(torch.tensor(distances_m, device=device)).cpu().numpy()
    assert (found == heatmap(distances_m)).all(axis=-1).mean() > 0.99
    assert np.abs(found.astype(int) - heatmap(distances_m)).max() < 8
