"""Reconstruction from RGB-D, against the layout that the twin drew."""

import cv2
import numpy as np
import pytest
import trimesh

from physeval_model.geometry.poses import transform
from physeval_model.recordings.start import read_start
from physeval_model.scene.filling import fill
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.scene.shapes import find_shapes
from physeval_model.scene.solids import close_solid
from physeval_model.tasks import TASK_NAMES
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import make_start, photographed
from physeval_model.twin.world import TwinWorld


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("task", TASK_NAMES)
def test_each_object_becomes_a_part_of_its_size(robot, task, noisy):
    start = make_start(robot, task, 5)
    scene = reconstruct(robot, photographed(robot, start, np.random.default_rng(0)) if noisy else start)
    bodies = read_layout(start).bodies
    assert len(scene.parts) == len(bodies)
    np.testing.assert_allclose(scene.plane, (0, 0, 1, 0), atol=5e-4)
    for body in bodies:
        # A hole in the depth can take the end off a thin stick.
        cut_m = 0.01 * (noisy and body.is_long)
        part = min(scene.parts, key=lambda part: np.linalg.norm(part.T_world_part[:3, 3] - body.position_m))
        np.testing.assert_allclose(part.T_world_part[:3, 3], body.position_m, atol=0.002 + cut_m / 2)
        np.testing.assert_allclose(
            np.sort(np.ptp(part.mesh.vertices, axis=0)), np.sort(body.size_m), atol=0.003 + cut_m
        )
        assert part.is_ball == (body.shape == "ball")


def test_a_scene_drawn_from_another_pose_matches_the_twin(robot):
    start, twin = read_start("stack"), TwinWorld(robot)
    scene = reconstruct(robot, start)
    twin.reset([start], [0])
    turned = scene.joints + [0.3 * (name[-1] in "16") for name in robot.joint_names]
    real = twin.step([np.tile(turned, (30, 1))])[0][-1]
    painter = Painter(scene)
    for name, view in real.views().items():
        drawn = painter.view(name, robot.cameras[name].camera, robot.link_poses(real.joints), scene.Ts_world_part)
        assert cv2.PSNR(drawn.rgb, view.rgb) > 28
        assert np.median(np.abs(drawn.depth_m - view.depth_m)) < 0.001


def test_a_part_that_moves_leaves_bare_table(robot):
    scene = reconstruct(robot, read_start("stack"))
    away = scene.Ts_world_part.copy()
    away[:, 2, 3] = -1
    camera, own = robot.cameras["head"].camera, scene.labels["head"] >= 0
    view = Painter(scene).view("head", camera, robot.link_poses(scene.joints), away)
    points = transform(scene.sightings["head"].T_world_camera, camera.unproject(view.depth_m))
    assert np.abs(points[own][:, 2]).max() < 0.001
    assert np.abs(view.rgb[own].mean(axis=0) - np.median(view.rgb[~own], axis=0)).max() < 20


def from_above(height_at, side=0.16):
    x, y = np.meshgrid(*2 * [np.arange(-side / 2, side / 2, 0.0013)])
    points = np.column_stack([x.ravel() + 0.3, y.ravel(), height_at(x, y).ravel()])
    return points[points[:, 2] > 0]


@pytest.mark.parametrize(
    "height_at",
    [
        pytest.param(lambda x, y: (0.006 + 12 * (x * x + y * y)) * (np.hypot(x, y) < 0.06), id="bowl"),
        pytest.param(lambda x, y: 0.03 * ((abs(x) < 0.05) & (abs(y) < 0.05) & ((x < -0.02) | (y < -0.02))), id="L"),
        pytest.param(lambda x, y: (0.03 + 0.4 * x) * ((abs(x) < 0.05) & (abs(y) < 0.02)), id="wedge"),
    ],
)
def test_hollow_concave_and_sloping_things_keep_their_volume(height_at):
    points = from_above(height_at)
    mesh, _ = close_solid(points)
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert solid.volume == pytest.approx(points[:, 2].sum() * 0.0013**2, rel=0.1)


def test_a_ball_is_closed_round_and_a_dome_is_not_taken_for_one():
    def shape_of(lift_m):
        points = from_above(lambda x, y: (lift_m + np.sqrt(np.abs(9e-4 - x * x - y * y))) * (np.hypot(x, y) < 0.03))
        ((shape,), _) = find_shapes(points, np.full(points.shape, 99, np.uint8), np.ones_like(points), 0.001)
        return shape

    ball = shape_of(0.03)
    assert trimesh.Trimesh(ball.mesh.vertices, ball.mesh.faces).volume == pytest.approx(4.19 * 0.03**3, rel=0.05)
    np.testing.assert_allclose(ball.T_table_part[:3, 3], (0.3, 0, 0.03), atol=5e-4)
    assert not shape_of(0.0).is_ball


def test_a_bowl_keeps_its_thin_flaring_wall(robot):
    start = read_start("bowl")
    bowl = read_layout(start).thing("green")
    mesh = max((part.mesh for part in reconstruct(robot, start).parts), key=lambda mesh: np.ptp(mesh.vertices))
    (radius, _, half_height), (thickness, flare, _) = bowl.half_size_m, bowl.wall
    base = radius - 2 * half_height * np.tan(flare)
    volume = np.pi * (base**2 * 0.005 + (radius + base - thickness) * thickness * (2 * half_height - 0.005))
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(volume, rel=0.15)


def test_filling_keeps_what_is_known_and_continues_it():
    ramp = np.tile(np.linspace(1, 2, 90, dtype=np.float32), (70, 1))
    known = np.ones(ramp.shape, bool)
    known[20:50, 35:55] = False
    filled = fill(np.where(known, ramp, np.float32(99)), known)
    assert np.array_equal(filled[known], ramp[known])
    assert np.abs(filled - ramp).max() < 0.08
