"""Both contact images, against the distance to every point and every triangle."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from physeval_model.controls.contact import cloud_obstacles, robot_to_scene, scene_to_gripper
from physeval_model.controls.images import draw_robot
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.poses import transform
from physeval_model.geometry.proximity import Obstacles
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.twin.demonstrator import attempt
from two_pipers import two_pipers
from xarm_stills import Stills


def to_solids(points, solids):
    """0 inside a solid, which is where its faces wind round the point."""
    triangles = np.concatenate([transform(T, m.vertices.astype(float))[m.faces] for T, m in solids])
    middles, radii, distances = triangles.mean(axis=1), np.linalg.norm(np.ptp(triangles, axis=1), axis=1), []
    for point in points.astype(float):
        # No point of a triangle is further from its middle than its diagonal.
        apart = np.linalg.norm(middles - point, axis=1)
        near = triangles[apart - radii <= apart.min()]
        gaps = trimesh.triangles.closest_point(near, np.tile(point, (len(near), 1))) - point
        a, b, c = trimesh.unitize((triangles - point).reshape(-1, 3)).reshape(-1, 3, 3).swapaxes(0, 1)
        turns = np.arctan2((a * np.cross(b, c)).sum(1), 1 + (a * b + b * c + c * a).sum(1)).sum() / (2 * np.pi)
        distances.append(np.nanmin(np.linalg.norm(gaps, axis=1)) * (turns < 0.5))
    return np.array(distances)


def samples(canvas, image, count):
    """Points and their values, evenly over the values, so that the few pixels at contact are among them."""
    assert np.array_equal(np.isfinite(image), canvas.nearness > 0)
    seen = np.flatnonzero(canvas.nearness)
    values = image.ravel()[seen]
    order = np.argsort(values, kind="stable")
    ranks = np.searchsorted(values[order], np.linspace(0, RANGE_M, count))
    chosen = order[
        np.unique(np.append(ranks, np.linspace(0, len(seen) - 1, count // 4).astype(int)).clip(0, len(seen) - 1))
    ]
    points = canvas.camera.unproject(canvas.view().depth_m).reshape(-1, 3)[seen[chosen]]
    return transform(canvas.T_world_camera, points), values[chosen]


def assert_within_a_millimetre(found_m, true_m):
    errors_m = np.abs(np.concatenate(found_m) - np.clip(np.concatenate(true_m), 0, RANGE_M))
    near = np.concatenate(true_m) <= 0.05
    assert near.sum() > 50
    assert errors_m[near].max() < 0.001
    assert errors_m.max() < 0.002


def at_the_grasp(robot, name):
    start = read_start(name)
    targets = attempt(robot, start, name, np.random.default_rng(0), sloppiness=0)
    grasp = np.diff(targets[:, [gripper.joint for gripper in robot.grippers]].sum(axis=1)).argmin()
    return reconstruct(robot, start), *robot.link_poses(targets[[grasp - 8, grasp + 6]])


@pytest.mark.parametrize("name", ["place", "stack"])
def test_robot_to_scene_in_the_twin(robot, name):
    scene, _, future = at_the_grasp(robot, name)
    obstacles, found, true = Obstacles(scene.background, scene.plane, scene.fields, scene.Ts_world_part), [], []
    for camera, mount in robot.cameras.items():
        drawn = draw_robot(robot, camera, mount.camera, future)
        points, values = samples(drawn, robot_to_scene(drawn, obstacles), 80)
        to_parts = to_solids(points, [(part.T_world_part, part.mesh) for part in scene.parts])
        to_background = cdist(points, scene.background.points.T).min(axis=1, initial=np.inf)
        found.append(values)
        true.append(np.min([to_parts, to_background, scene.table.heights(points)], axis=0))
    assert_within_a_millimetre(found, true)


@pytest.mark.parametrize("describe", [lambda: None, two_pipers], ids=["bundled", "pipers"])
def test_scene_to_gripper_in_the_twin(robot, describe):
    scene, now, future = at_the_grasp(robot, "place")
    hands, painter, found, true = Robot(description=describe()), Painter(scene), [], []
    Ts = hands.link_poses(hands.joint_array(read_start("place").joints, "place"))
    links = [link for gripper in hands.grippers for finger in gripper.fingers for link in finger]
    # Whichever robot's fingers they are, they go where the bundled robot's tools went.
    for gripper, T_tool, T_future in zip(hands.grippers, hands.tool_poses(Ts), robot.tool_poses(future), strict=True):
        fingers = [link for finger in gripper.fingers for link in finger]
        Ts[fingers] = T_future @ np.linalg.inv(T_tool) @ Ts[fingers]
    for camera, mount in robot.cameras.items():
        reference = painter.scenery(camera, mount.camera, now, scene.Ts_world_part, coloured=False)
        points, values = samples(reference, scene_to_gripper(hands, Ts, reference), 80)
        found.append(values)
        true.append(to_solids(points, [(Ts[link], mesh) for link in links for mesh in hands.meshes[link]]))
    assert_within_a_millimetre(found, true)


def test_both_images_in_real_clutter(robot, test_data, tmp_path):
    stills = Stills(test_data, tmp_path)
    xarm = Robot(stills.profile)
    seen = reconstruct(xarm, read_start(stills.start(0))).sightings["head"]
    cloud = seen.points[seen.solid]
    drawn = draw_robot(xarm, "head", seen.camera, xarm.link_poses(np.array([0.9, 1.0, 0, 1.1, 0, 0.3, 0])))
    image, pixels = robot_to_scene(drawn, cloud_obstacles(cloud)), drawn.nearness > 0
    points = transform(drawn.T_world_camera, seen.camera.unproject(drawn.view().depth_m)[pixels])
    tree = cKDTree(cloud, balanced_tree=False)
    assert_within_a_millimetre([image[pixels]], [tree.query(points, distance_upper_bound=RANGE_M)[0]])

    # The xArm has no gripper, so the bundled robot's is put among the things nearest to its base.
    Ts = robot.link_poses(robot.home)
    Ts[:, :3, 3] += cloud[tree.query([0.3, -0.2, 0.1])[1]] - robot.tool_poses(Ts)[0, :3, 3]
    reference = Canvas(seen.camera, seen.T_world_camera, reciprocal(seen.depth_m * seen.solid))
    points, values = samples(reference, scene_to_gripper(robot, Ts, reference), 200)
    links = [link for gripper in robot.grippers for finger in gripper.fingers for link in finger]
    solids = [(Ts[link], mesh) for link in links for mesh in robot.meshes[link]]
    assert_within_a_millimetre([values], [to_solids(points, solids)])


@pytest.mark.parametrize("size", [(1, 1), (17, 3), (333, 211)])
def test_no_speck_hides_between_the_measured_pixels(size):
    rng, camera = np.random.default_rng(0), Camera(*size, 400.0, 400.0, 20.0, 7.0)
    depth_m = np.fromfunction(lambda row, column: 1 / (5 + 0.004 * row + (column > 100)), size[::-1], dtype=np.float32)
    depth_m[5::37, 11::41] = 0
    canvas, points = Canvas(camera, np.eye(4), reciprocal(depth_m)), camera.unproject(depth_m)[depth_m > 0]
    specks = np.repeat(rng.choice(points, 60) + rng.normal(0, 0.004, (60, 3)), 50, axis=0)
    errors_m = robot_to_scene(canvas, cloud_obstacles(specks))[depth_m > 0] - cdist(points, specks[::50]).min(axis=1)
    assert np.abs(errors_m).max() < 0.001


def test_with_nothing_near_every_pixel_is_at_the_end_of_the_scale(robot):
    drawn = draw_robot(robot, "head", robot.cameras["head"].camera, robot.link_poses(robot.home))
    image = robot_to_scene(drawn, cloud_obstacles(np.empty((0, 3))))
    assert np.array_equal(image, np.where(drawn.nearness > 0, np.float32(RANGE_M), np.inf))


def test_a_rough_surface_is_measured_at_every_pixel_against_a_cloud_with_strays():
    rng, camera = np.random.default_rng(0), Camera(203, 77, 500.0, 500.0, 100.0, 38.0)
    depth_m = (0.15 + rng.normal(0, 0.001, (77, 203)) + 0.03 * (np.arange(203) > 120)).astype(np.float32)
    wall = rng.uniform((-0.03, -0.02, 0.1), (-0.029, 0.02, 0.2), (4000, 3))
    cloud = np.concatenate([wall, rng.normal((0.05, 0, 0.2), 0.004, (1001, 3)), rng.normal(0, 500, (20, 3))])
    image = robot_to_scene(Canvas(camera, np.eye(4), reciprocal(depth_m)), cloud_obstacles(cloud))
    assert np.abs(image - cKDTree(cloud).query(camera.unproject(depth_m))[0]).max() < 0.001
