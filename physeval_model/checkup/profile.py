"""A profile that loads may still be wrong: its sizes, its grippers, its wire."""

import numpy as np

from physeval_model.checkup.findings import Area
from physeval_model.drafting.fingers import find_grippers
from physeval_model.robot.conventions import joint_map
from physeval_model.robot.robot import Robot

LARGEST_LINK_M = 10.0


def check_robot(area: Area, robot: Robot) -> None:
    area.ok(f"{robot.profile_path}: robot '{robot.name}', with {len(robot.joint_names)} joints.")
    _check_meshes(area, robot)
    _check_grippers(area, robot)
    for name, camera in robot.profile.cameras.items():
        if camera.missing:
            area.fault(f"Camera {name} has no {' and no '.join(camera.missing)}. Run `physeval calibrate`.")
            continue
        mount, lens = robot.cameras[name], robot.lenses[name]
        place = "fixed" if mount.fixed else f"on {robot.link_names[mount.link]}"
        kind = f"{lens.model} distortion" if lens.distorts else "no distortion"
        area.ok(f"Camera {name}: {lens.raw.width}×{lens.raw.height}, {place}, with {kind}.")
        if not (0.25 < lens.raw.cx / lens.raw.width < 0.75 and 0.25 < lens.raw.cy / lens.raw.height < 0.75):
            area.warning(f"Camera {name}'s principal point is far off the middle. Is its matrix for another size?")
        if lens.coverage < 0.99:
            area.warning(
                f"The outer {1 - lens.coverage:.0%} of camera {name}'s image cannot be rectified, and is imagined as "
                "streaks with no depth. Check that the policy does not look there."
            )
    for name, position in robot.profile.home.items():
        if abs((held := robot.home[robot.joint_names.index(name)]) - position) > 0.01:
            area.warning(f"home.{name} is {position:g}, beyond its limit of {held:g}. Correct it, or the limit.")


def check_wire(area: Area, robot: Robot) -> None:
    """As far as that needs no ROS."""
    wire, reported = robot.profile.wire, set()
    for topic, state in wire.states.items():
        reported.update(joint_map(robot, state.joints, f"wire.states.{topic}.joints").joints.tolist())
    for topic, command in wire.commands.items():
        joint_map(robot, command.joints, f"wire.commands.{topic}.joints")
    if missing := [name for index, name in enumerate(robot.joint_names) if index not in reported]:
        area.warning(f"No topic in wire.states has {', '.join(missing)}. Add them, to import or capture.")


def _check_meshes(area: Area, robot: Robot) -> None:
    sizes_m = {
        link: np.ptp(np.concatenate([mesh.vertices for mesh in meshes]), axis=0).max()
        for link, meshes in zip(robot.link_names, robot.meshes, strict=True)
        if meshes
    }
    if not sizes_m:
        area.fault("No link has a visual, so the robot can be neither drawn nor found. Add them to the URDF.")
    elif large := [link for link, size_m in sizes_m.items() if size_m > LARGEST_LINK_M]:
        area.fault(
            f"Link {large[0]} is {sizes_m[large[0]]:.0f} m long. If its mesh is in millimetres, give it "
            'scale="0.001 0.001 0.001" in the URDF.'
        )


def _check_grippers(area: Area, robot: Robot) -> None:
    given = {j: (name, factor) for name, g in robot.profile.grippers.items() for j, factor in g.joints.items()}
    for found in find_grippers(robot.urdf).values():
        keys = f"joints: {found.joints}" + (f", closed: {found.closed}" if found.closed else "")
        ratios = {given[j][0]: given[j][1] / factor for j, factor in found.joints.items() if j in given}
        if not ratios:
            area.warning(f"The URDF seems to have a gripper that the profile lacks. Add one with {keys}.")
        for name in (name for name, ratio in ratios.items() if not 0.75 < ratio < 1.33):
            area.warning(f"Gripper {name}'s fingers do not stand apart by its opening. The URDF suggests {keys}.")
    for gripper in robot.grippers:
        area.ok(f"Gripper {gripper.name} opens to {1000 * robot.upper[gripper.joint]:.0f} mm.")
    if not robot.grippers:
        area.warning("The profile has no `grippers`, so the robot moves nothing.")
