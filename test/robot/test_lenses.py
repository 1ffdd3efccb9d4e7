"""The oracle is the lens models' own formulas, and where a known point must appear."""

import cv2
import numpy as np
import pytest
import yaml

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.geometry.poses import invert, transform
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.camera_info import CameraInfo, read_lens, write_camera
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import photographed
from physeval_model.twin.world import TwinWorld
from physeval_model.world import View

INFO = {"width": 160, "height": 120, "k": [120, 0, 82, 0, 122, 58, 0, 0, 1]}
LENSES = {
    "plumb_bob": ([-0.3, 0.1, 0, 0, 0], lambda r: r * (1 - 0.3 * r**2 + 0.1 * r**4)),
    "rational_polynomial": ([0.2, 0, 0, 0, 0, 0.05, 0, 0], lambda r: r * (1 + 0.2 * r**2) / (1 + 0.05 * r**2)),
    "equidistant": ([0.02, 0, 0, 0], lambda r: np.arctan(r) * (1 + 0.02 * np.arctan(r) ** 2)),
}


def lens_of(model, d):
    return CameraInfo(**INFO, d=d, distortion_model=model).lens("info")


@pytest.mark.parametrize("size", [(160, 120), (96, 96)])
@pytest.mark.parametrize("model", LENSES)
def test_each_pixel_shows_the_ray_that_the_model_gives_it(model, size, tmp_path):
    d, bent = LENSES[model]
    write_camera(lens_of(model, d), tmp_path / "info.yaml")
    lens = read_lens(tmp_path / "info.yaml")
    ones, blank = np.ones(size[::-1], np.float32), np.zeros((*size[::-1], 3), np.uint8)
    # Each pixel's depth notes its ray.
    drawn = [View(blank, 10 + lens.pinhole.resized(size).unproject(ones)[..., axis]) for axis in (0, 1)]
    raw = [lens.distorted(view) for view in drawn]
    rays, inner = np.dstack([view.depth_m - 10 for view in raw]), np.s_[2:-2, 2:-2]
    radii = np.linalg.norm(rays, axis=-1, keepdims=True) + 1e-9
    expected = lens.raw.resized(size).unproject(ones)[..., :2]
    assert np.abs(rays * bent(radii) / radii - expected)[inner].max() < 0.001
    again = lens.rectified(raw[0]).depth_m
    assert np.quantile(np.abs(again - drawn[0].depth_m)[again > 0], 0.95) < 0.001


def test_depth_is_not_blended_across_an_edge():
    depth_m = np.ones((120, 160), np.float32)
    depth_m[:, 30:], depth_m[20:40] = 2, 0
    view = lens_of("plumb_bob", LENSES["plumb_bob"][0]).rectified(View(np.zeros((120, 160, 3), np.uint8), depth_m))
    assert set(np.unique(view.depth_m)) == {0, 1, 2}


def test_a_lens_within_half_a_pixel_of_a_pinhole_is_one():
    slight, view = lens_of("plumb_bob", [0.002, 0, 0, 0, 0]), View(np.zeros((120, 160, 3)), np.ones((120, 160)))
    assert slight.pinhole == slight.raw
    assert slight.rectified(view) is slight.distorted(view) is view
    assert lens_of("plumb_bob", [0.02, 0, 0, 0, 0]).distorts
    assert lens_of("equidistant", [0, 0, 0, 0]).distorts


@pytest.mark.parametrize(
    ("model", "d", "cause"),
    [
        ("omni", [0.1], "not one of plumb_bob"),
        ("equidistant", [0.1] * 5, "at most 4"),
        ("plumb_bob", [-3, 0, 0, 0, 0], "can be rectified"),
    ],
)
def test_a_lens_that_cannot_be_used_is_refused(model, d, cause):
    with pytest.raises(InputError, match=cause):
        lens_of(model, d)


def test_both_worlds_film_through_the_lens_and_a_judge_measures_through_it(robot, tmp_path):
    write_camera(lens_of("plumb_bob", LENSES["plumb_bob"][0]), tmp_path / "head.yaml")
    T = robot.cameras["head"].T_link_optical
    T_aside = T @ np.array([[1, 0, 0, 0.2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    head = {"T_link_optical": T_aside.tolist(), "camera_info": "head.yaml"}
    (tmp_path / "bent.yaml").write_text(yaml.safe_dump({"extends": "dual_arm", "cameras": {"head": head}}))
    bent = Robot(tmp_path / "bent.yaml")
    start = photographed(bent, read_start("place"))
    middle = np.array(read_layout(start).thing("red").position_m)
    x, y, z = transform(invert(T_aside), middle)
    radius = np.hypot(x, y) / z
    expected = np.array([x, y]) / z * LENSES["plumb_bob"][1](radius) / radius * (120, 122) + (82, 58)
    assert np.linalg.norm(expected - bent.cameras["head"].camera.project(np.array([x, y, z]))) > 3
    for world in TwinWorld(bent), ImaginedWorld(bent):
        (first,) = world.reset([start], [0])
        red = first.views(size=(320, 240))["head"].rgb.astype(int) @ (1, -1, -1) > 30
        np.testing.assert_allclose(np.argwhere(red).mean(axis=0)[::-1] / 2, expected, atol=1.5)
        assert cv2.PSNR(first.views()["head"].rgb, start.views["head"].rgb) > 29
        points = Evidence(bent, first.views(), first.joints).thing("red")
        assert np.linalg.norm((points.min(axis=0) + points.max(axis=0))[:2] / 2 - middle[:2]) < 0.008
