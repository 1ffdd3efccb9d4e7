import numpy as np
from scipy.spatial.transform import Rotation

from physeval_model.controls.action_maps import GREY, action_map
from physeval_model.controls.pose_keys import POSE_CHANNELS, pose_keys
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import pose

CAMERA = Camera(200, 200, 200, 200, 100, 100)


def drawn(position, openness=1.0, rotation=None):
    T_world_tool = pose(np.eye(3) if rotation is None else rotation, np.array(position))
    return action_map(CAMERA, np.eye(4), T_world_tool[None], np.array([openness]))


def test_the_disc_and_the_axes_are_where_the_pinhole_puts_them():
    image = drawn([-0.1, 0.05, 0.5])
    assert image[115, 55].tolist() == [255, 255, 0]
    assert drawn([-0.1, 0.05, 0.5], openness=0)[115, 55].tolist() == [255, 0, 255]
    assert image[120, 98].tolist() == [255, 0, 0]
    assert image[158, 60].tolist() == [0, 255, 0]
    assert (image[120, 104:] == GREY).all()


def test_what_is_behind_the_camera_is_cut_off():
    assert (drawn([0.01, 0, -0.2]) == GREY).all()
    backwards = Rotation.from_euler("y", 180, degrees=True).as_matrix()
    image = drawn([0.01, 0, 0.06], rotation=backwards)
    assert image[100, 160].tolist() == [0, 0, 255]


def test_a_key_holds_its_tool_and_the_move_in_the_tool_s_own_frame(robot):
    T_world_tool = robot.tool_poses(robot.link_poses(robot.home))[1]
    future = robot.reach(robot.grippers[1], T_world_tool @ pose(np.eye(3), np.array([0, 0, 0.03])), robot.home)
    future[robot.grippers[1].joint] = 0.02
    ((left, right),) = pose_keys(robot, robot.home, future[None])
    assert len(right) == POSE_CHANNELS
    assert np.allclose(right[:3], T_world_tool[:3, 3] + 0.03 * T_world_tool[:3, 2], atol=1e-4)
    assert np.allclose(right[9:], [0.02, 0, 0, 0.03, 0, 0, 0, -0.05, 0, 1], atol=1e-4)
    assert np.allclose(left[10:], 0, atol=1e-6)
