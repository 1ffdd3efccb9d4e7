"""Things that touch, a stereo camera's depth, and a robot that is not painted as its URDF says."""

from dataclasses import replace

import numpy as np
import pytest

from physeval_model.geometry.poses import transform
from physeval_model.recordings.start import read_start
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.scene.sighting import robot_layer
from physeval_model.scene.touching import split_touching
from physeval_model.twin.cell.decor import cell_look, random_finish
from physeval_model.twin.cell.sensor import CLOSE, FAR, Sensor
from physeval_model.twin.layout import Layout, Thing
from physeval_model.twin.renderer import Renderer
from physeval_model.twin.simulation import Moments

RED, BLUE, WHITE = (200, 30, 30), (30, 60, 200), (240, 240, 230)


@pytest.mark.parametrize(
    ("tops", "count"),
    [
        pytest.param([(0, 0, 40, 40, 30, RED), (40, 0, 80, 40, 40, BLUE)], 2, id="colour and step"),
        pytest.param([(0, 0, 40, 40, 30, RED), (40, 15, 80, 55, 30, BLUE)], 2, id="colour and notches"),
        pytest.param([(0, 0, 40, 40, 30, RED), (40, 15, 80, 55, 45, RED)], 2, id="step and notches"),
        pytest.param([(0, 0, 40, 40, 30, RED), (40, 32, 80, 72, 30, RED)], 2, id="neck"),
        pytest.param([(0, 0, 25, 40, 30, RED), (25, 0, 50, 40, 30, WHITE), (50, 0, 75, 40, 30, BLUE)], 1, id="stripes"),
        pytest.param([(0, 0, 70, 25, 30, RED), (0, 25, 25, 70, 30, RED)], 1, id="L"),
        pytest.param([(0, 0, 40, 40, 30, RED), (40, 0, 80, 40, 45, RED)], 1, id="stair"),
        pytest.param([(0, 0, 60, 60, 80, WHITE), (60, 25, 85, 35, 60, BLUE)], 1, id="handle"),
    ],
)
def test_a_seam_needs_two_signs(tops, count):
    grids = [np.mgrid[x0:x1, y0:y1, z : z + 1].reshape(3, -1).T for x0, y0, x1, y1, z, _ in tops]
    sources = np.repeat(np.arange(len(tops)), [len(grid) for grid in grids])
    owners = split_touching(np.concatenate(grids) / 1000, np.array([top[-1] for top in tops], np.uint8)[sources])
    assert len(np.unique(owners)) == count
    assert count == 1 or np.mean((owners == owners[0]) == (sources == 0)) > 0.95


def thing(name, shape, size_m, spot, rgb):
    return Thing(name=name, shape=shape, size_m=size_m, position_m=(*spot, size_m[2] / 2), rgb=rgb)


THINGS = (
    thing("red", "brick", (0.054, 0.028, 0.03), (0.33, 0.08), (0.6, 0.1, 0.1)),
    thing("teal", "hexagon", (0.046, 0.046, 0.042), (0.33, 0.1145), (0.2, 0.6, 0.6)),
    thing("pink", "carton", (0.07, 0.04, 0.04), (0.42, 0.0), (0.9, 0.55, 0.75)),
    thing("brown", "roll", (0.055, 0.034, 0.034), (0.3, -0.02), (0.55, 0.4, 0.27)),
    thing("blue", "plate", (0.16, 0.16, 0.018), (0.4, -0.16), (0.1, 0.3, 0.6)),
)


@pytest.fixture(scope="module")
def photograph(robot):
    rng = np.random.default_rng(0)
    layout, renderer = (
        Layout(task="place", things=THINGS, look=cell_look(rng)),
        Renderer(robot, random_finish(robot, rng)),
    )

    def views(joints):
        moment = Moments(joints, robot.link_poses(joints), np.array([thing.T_world_thing for thing in THINGS]))
        drawn = renderer.draw(layout, moment, robot.select_cameras(None, None))
        return {
            n: Sensor(m.camera, FAR if m.fixed else CLOSE, rng).measured(drawn[n], rng)
            for n, m in robot.cameras.items()
        }

    return views


@pytest.fixture(scope="module")
def scene(robot, photograph):
    start = read_start("place")
    return reconstruct(robot, replace(start, views=photograph(robot.joint_array(start.joints, "")), layout=None))


def test_noisy_depth_gives_each_thing_its_size_and_no_phantoms(scene):
    assert len(scene.parts) == len(THINGS)
    np.testing.assert_allclose(scene.plane, (0, 0, 1, 0), atol=0.001)
    for body in THINGS:
        part = min(scene.parts, key=lambda part: np.linalg.norm(part.T_world_part[:3, 3] - body.position_m))
        corners = transform(part.T_world_part, part.mesh.vertices)
        half_m = np.array([body.half_extent_m(body.T_world_thing, axis) for axis in np.eye(3)])
        bounds = [corners.min(axis=0), corners.max(axis=0)]
        np.testing.assert_allclose(bounds, [body.position_m - half_m, body.position_m + half_m], atol=0.004)


def test_the_robot_is_drawn_in_the_colours_that_the_start_shows(robot, photograph, scene):
    turned = scene.joints + [0.3 * (name[-1] in "16") for name in robot.joint_names]
    painter, real = Painter(scene), photograph(turned)
    for name, mount in robot.cameras.items():
        pose = name, mount.camera, robot.link_poses(turned), scene.Ts_world_part
        described = painter.scenery(*pose)
        on_robot = described.draw(robot_layer(robot), pose[2], painter.light) >= 0
        seen, urdf = (
            np.abs(picture.rgb[on_robot].astype(int) - real[name].rgb[on_robot]).mean()
            for picture in (painter.view(*pose), described)
        )
        assert seen < min(urdf / 2, 20)
