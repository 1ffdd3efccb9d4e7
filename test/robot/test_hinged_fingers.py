"""Hinged fingers, from `init`'s guess to a grasp. The twin is the oracle."""

import numpy as np
import pytest
import yaml

from hinged_hands import jaw, linkage, with_hands
from physeval_model.drafting.fingers import find_grippers
from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.camera_info import write_camera
from physeval_model.robot.conventions import joint_map
from physeval_model.robot.moves import eased, hand_turn, nearest_turn, solve_tips
from physeval_model.robot.robot import Robot
from physeval_model.robot.urdf import parse_urdf
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import photographed
from physeval_model.twin.world import TwinWorld


def hinged(hand, robot, folder):
    (folder / "robot.urdf").write_text(text := with_hands(hand))
    grippers = {name: gripper.model_dump() for name, gripper in find_grippers(parse_urdf(text, "", [])).items()}
    write_camera(robot.cameras["head"].camera.resized((320, 240)), folder / "head.yaml")
    head = {"T_link_optical": robot.cameras["head"].T_link_optical.tolist(), "camera_info": "head.yaml"}
    profile = {"extends": "dual_arm", "urdf": "robot.urdf", "grippers": grippers, "cameras": {"head": head}}
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile))
    return Robot(folder / "profile.yaml")


def test_a_linkage_has_two_fingers_that_stand_apart_by_the_opening(robot, tmp_path):
    robot = hinged(linkage, robot, tmp_path)
    gripper, joints = robot.grippers[0], robot.home.copy()
    assert [len(finger) for finger in gripper.fingers] == [3, 3]
    for opening_m in np.linspace(0, robot.upper[gripper.joint], 5):
        joints[gripper.joint] = opening_m
        Ts_tool_link = invert(robot.tool_poses(Ts := robot.link_poses(joints))[0]) @ Ts
        pads = [robot.link_names.index(f"left_{side}_pad_link") for side in "ab"]
        gap_m = sum(np.abs(transform(Ts_tool_link[pad], robot.meshes[pad][0].vertices)[:, 1]).min() for pad in pads)
        assert gap_m == pytest.approx(opening_m, abs=0.004)
    assert joint_map(robot, {"finger": "left_a_knuckle"}).positions(joints) == pytest.approx(0)


@pytest.mark.parametrize("hand", [linkage, jaw])
def test_hinged_fingers_lift_a_block_and_let_it_go(robot, tmp_path, hand):
    robot = hinged(hand, robot, tmp_path)
    start = photographed(robot, read_start("place_2"))
    block = read_layout(start).thing("red")
    (x, y, _), across = block.position_m, block.T_world_thing[:, 0]
    gripper, lean = robot.grippers[y < 0], np.arctan2(y - 0.3 * np.sign(y), x)
    turn = hand_turn(nearest_turn(np.arctan2(across[1], across[0]), lean, np.pi / 2), 0.3, lean)
    spot = np.array([x, y, 0.008]) - (hand is jaw) * turn[:, 1] * 0.022
    joints, moves = robot.joint_array(start.joints, ""), []
    for up_m, opening_m in (0.09, 0.08), (0, 0.08), (0, 0), (0.08, 0), (0.08, 0.085), (0.08, 0.085):
        goal = solve_tips(robot, gripper, pose(turn, spot + np.array([0, 0, up_m]))[None], joints)[0]
        goal[gripper.joint] = opening_m
        moves.append(eased(robot, np.array([joints, goal]), 0.6, 1.2))
        joints = goal
    top, openings_m = sum(map(len, moves[:4])) - 1, []
    for world, poses in (TwinWorld(robot), "Ts_world_body"), (ImaginedWorld(robot), "Ts_world_part"):
        world.reset([start], [0])
        (run,) = world.step([world.filled(np.concatenate(moves))])
        lifted_m, left_m = ((getattr(run[i], poses) - getattr(run[0], poses))[:, 2, 3].max() for i in (top, -1))
        assert lifted_m > 0.06
        assert left_m < 0.02
        openings_m.append(run[top].joints[gripper.joint])
    assert openings_m[1] == pytest.approx(openings_m[0], abs=0.005)
