from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from physeval_model.controls.images import draw_robot
from physeval_model.evaluation.bench_motion import RobotRenderer
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import UNLIT, Canvas, Layer, Light
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.outlines import NEAR_M
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import read_layout
from two_pipers import two_pipers
from xarm_stills import iou

CAMERA = Camera(160, 120, 150.0, 130.0, 61.3, 75.8)
ORIGIN = np.eye(4)[None]


def against_mujoco(ours, theirs, cameras):
    """The least mask IoU, and the greatest 95th percentile of the error in depth, over some poses."""
    renderer, rng, scores = RobotRenderer(theirs, read_layout(read_start("place"))), np.random.default_rng(0), []
    for joints in np.clip(ours.home + rng.normal(0, 0.2, (3, len(ours.home))), ours.lower, ours.upper):
        Ts_world_link = ours.link_poses(joints)
        for name, truth in renderer.views(Ts_world_link, cameras).items():
            depth_m = draw_robot(ours, name, cameras[name], Ts_world_link).view().depth_m
            errors_m = np.abs(depth_m - truth.depth_m)[(depth_m > 0) & (truth.depth_m > 0)]
            scores.append((iou(depth_m > 0, truth.depth_m > 0), np.quantile(errors_m, 0.95)))
    return np.min(scores, axis=0)[0], np.max(scores, axis=0)[1]


@pytest.mark.parametrize("change", [{}, {"cx": 251.3, "cy": 170.6, "fy": 430.0}, {"width": 633, "height": 471}])
def test_the_bundled_robot_is_drawn_as_mujoco_draws_it(robot, change):
    cameras = {name: replace(mount.camera, **change) for name, mount in robot.cameras.items()}
    overlap, error_m = against_mujoco(robot, robot, cameras)
    assert overlap > 0.998
    assert error_m < 0.0001


def test_simplified_pipers_are_drawn_as_mujoco_draws_the_full_meshes(monkeypatch):
    simplified = Robot(description=two_pipers())
    monkeypatch.setattr("physeval_model.robot.urdf.MAX_FACES_PER_VISUAL", np.inf)
    full = Robot(description=two_pipers())
    counts = [sum(len(mesh.faces) for link in robot.meshes for mesh in link) for robot in (simplified, full)]
    assert counts[0] < 100_000 < 350_000 < counts[1]
    overlap, error_m = against_mujoco(simplified, full, full.select_cameras(None, None))
    assert overlap >= 0.98
    assert error_m < 0.003


def cast(corners):
    """Each pixel's depth and weights on a triangle, by solving for its ray, and where the ray hits its front."""
    a, b, c = corners.astype(float)
    rays = CAMERA.unproject(np.ones((CAMERA.height, CAMERA.width)))
    systems = np.stack(np.broadcast_arrays(rays, a - b, a - c), axis=-1)
    depth_m, u, v = np.moveaxis(np.linalg.solve(systems, np.broadcast_to(a, rays.shape)[..., None])[..., 0], -1, 0)
    weights = np.stack([1 - u - v, u, v], axis=-1)
    return depth_m, weights, (weights.min(axis=-1) >= 0) & (depth_m > NEAR_M) & (np.cross(b - a, c - a) @ a < 0)


def test_triangles_that_pass_behind_the_camera_match_ray_casting():
    rng, crossing = np.random.default_rng(0), 0
    for corners in rng.uniform((-0.1, -0.1, -0.1), (0.1, 0.1, 0.2), (150, 3, 3)).astype(np.float32):
        canvas, (depth_m, _, hit) = Canvas.blank(CAMERA, np.eye(4)), cast(corners)
        drawn = canvas.draw(Layer([[Mesh.build(corners, [[0, 1, 2]], np.full(3, 255))]]), ORIGIN, UNLIT) == 0
        assert (drawn != hit).sum() <= 1
        assert np.allclose(canvas.view().depth_m[drawn & hit], depth_m[drawn & hit], rtol=1e-4)
        assert np.array_equal(canvas.rgb.min(axis=-1) == 255, drawn)
        crossing += hit.any() and corners[:, 2].min() < 0
    assert crossing > 10


@pytest.mark.parametrize(
    "light", [UNLIT, Light(np.array([0.2, 0.3, 1.1]), np.array([[0, -0.6, -0.8]]), np.ones((1, 3)))]
)
def test_a_texture_is_sampled_in_perspective_and_lit(light):
    corners = np.array([[-0.3, 0.1, 0.2], [0.4, 0.1, 0.25], [0, -0.4, 1.0]], np.float32)
    texture = np.random.default_rng(0).integers(256, size=(9, 13, 3), dtype=np.uint8)
    texels = np.array([[[0, 0], [12, 0], [5, 8]]])
    mesh, canvas = Mesh.build(corners, [[0, 1, 2]], texture, texels), Canvas.blank(CAMERA, np.eye(4))
    canvas.draw(Layer([[mesh]]), ORIGIN, light)
    _, weights, hit = cast(corners)
    places = (weights[hit] @ texels[0]).T[::-1]
    colours = np.column_stack([map_coordinates(texture[..., i].astype(float), places, order=1) for i in range(3)])
    assert hit.sum() > 5000
    assert np.abs(canvas.rgb[hit] - np.minimum(colours * light.on(mesh.normals[0, 0]), 255)).max() < 6


def test_a_sheet_of_small_triangles_has_no_cracks_and_nothing_is_drawn_outside_the_canvas():
    rng, index = np.random.default_rng(0), np.arange(40 * 40).reshape(40, 40)
    places = (np.stack(np.divmod(index.ravel(), 40)[::-1], axis=1) - 20 + rng.uniform(-0.2, 0.2, (1600, 2))) / 20
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    layer = Layer([[Mesh.build(np.column_stack([places, np.ones(1600)]), faces, np.full(3, 255))]])
    memory = np.zeros((122, 157), np.float32)
    canvas = Canvas(replace(CAMERA, width=157), np.eye(4), memory[1:-1])
    canvas.paint(layer, np.full((1, 4, 4), np.nan), UNLIT)
    assert not memory.any()
    canvas.paint(layer, ORIGIN, UNLIT)
    assert np.allclose(canvas.nearness, 1)
    assert (canvas.rgba == 255).all()
    assert not memory[[0, -1]].any()
