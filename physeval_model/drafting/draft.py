"""From a URDF and a bag to a commented profile, and the files that it names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from physeval_model.drafting.arms import find_arms
from physeval_model.drafting.cameras import FoundCamera, camera_name, find_cameras
from physeval_model.drafting.fingers import find_grippers
from physeval_model.drafting.joints import draft_joint_topics, first_joints
from physeval_model.drafting.mounts import draft_mount, rigid_frames
from physeval_model.drafting.notes import Notes
from physeval_model.drafting.survey import Heard, survey
from physeval_model.drafting.text import commented
from physeval_model.errors import InputError
from physeval_model.recordings.bags import BagReader, open_bag
from physeval_model.robot.camera_info import write_camera
from physeval_model.robot.description import GIVEN, Description, is_xacro, read_description
from physeval_model.robot.profile import names_a_package, read_profile
from physeval_model.robot.robot import Robot
from physeval_model.user_folder import expanded
from physeval_model.whole_files import whole_file, write_whole


def write_draft(urdf: Path | None, bag_path: Path | None, xacro_arguments: Mapping[str, str], out: Path) -> Notes:
    files = out.with_name(f"{out.stem}_files")
    if taken := [path for path in (out, files) if path.exists()]:
        raise InputError(f"{taken[0]} exists. Give another --out, or remove it.")
    notes, folders, heard = Notes(), [out.resolve().parent, Path.cwd()], {}
    described = read_description(urdf, Path.cwd(), xacro_arguments, folders) if urdf else None
    if bag_path:
        with open_bag(bag_path) as bag:
            described, heard = described or _recorded_description(bag, folders), survey(bag)
    if described is None:
        raise InputError("Give --urdf, or --bag with a bag that holds a robot_description.")

    own_urdf = urdf or files / "robot.urdf"
    content: dict[str, Any] = {
        "format": 1,
        "urdf": "package://" + "/".join(own_urdf.parts[1:]) if names_a_package(own_urdf) else _from(out, own_urdf),
        "xacro_arguments": dict(xacro_arguments),
        "rate_hz": 30,
        "cameras": {"head": {}},
        "grippers": {n: g.model_dump(exclude_defaults=True) for n, g in find_grippers(described.parse()).items()},
    }
    with whole_file(out) as partial:
        partial.write_text(commented(content, notes), "utf-8")
        robot = Robot(partial.resolve(), None if urdf else described.text, draft=True)
        _note_grippers(robot, notes)
        cameras = find_cameras(heard, robot.profile.rate_hz, notes) or _cameras_of_urdf(robot, notes)
        arms, frames = find_arms(robot), rigid_frames(robot, heard)
        infos = {name: files / f"{name}.yaml" for name, camera in cameras.items() if camera.lens}
        content["cameras"] = {
            name: draft_mount(robot, arms, frames, name, camera.frame, notes)
            | ({"camera_info": _from(out, infos[name])} if name in infos else {})
            for name, camera in cameras.items()
        }
        wire = draft_joint_topics(robot, arms, heard, notes) if bag_path else {}
        topics = {name: camera.topics for name, camera in cameras.items() if camera.topics}
        content |= {"home": {}, "wire": wire | ({"cameras": topics} if topics else {})}
        partial.write_text(commented(content, notes), "utf-8")
        robot.profile = read_profile(partial.resolve())
        content["home"] = first_joints(robot, heard)
        _note_the_rest(robot, heard, out, notes)
        partial.write_text(commented(content, notes), "utf-8")
        for name, camera in cameras.items():
            if camera.lens:
                write_camera(camera.lens, infos[name])
        if urdf is None:
            write_whole(own_urdf, described.text.encode())
    return notes


def _recorded_description(bag: BagReader, folders: list[Path]) -> Description:
    topics = [name for name, topic in bag.topics.items() if name.endswith(GIVEN) and topic.type.endswith("/String")]
    if len(topics) != 1:
        raise InputError(f"{bag.path} has {' and '.join(topics) or f'no {GIVEN}'}. Give the URDF with --urdf.")
    if is_xacro(text := bag.first(topics[0]).data):
        # Expanding xacro runs its Python expressions, and bags are passed around as mere data.
        raise InputError(f"{topics[0]} in {bag.path} is xacro, which is not run from a bag. Give it with --urdf.")
    return Description(text, f"{topics[0]} in {bag.path}", folders)


def _cameras_of_urdf(robot: Robot, notes: Notes) -> dict[str, FoundCamera]:
    frames = [link for link in robot.link_names if "optical" in link]
    frames = [frame for frame in frames if "color" in frame or "rgb" in frame] or frames
    names = (camera_name(frame.partition("optical")[0].strip("_").removesuffix("_color")) for frame in frames)
    cameras = {name: FoundCamera({"frame_id": frame}, frame, None) for name, frame in zip(names, frames, strict=True)}
    notes.to_do("cameras", "No images were at hand. Give each of your cameras an entry, and its topics under `wire`.")
    return cameras or {"head": FoundCamera({}, "", None)}


def _note_grippers(robot: Robot, notes: Notes) -> None:
    for gripper in robot.grippers:
        joints = " and ".join(robot.profile.grippers[gripper.name].joints)
        notes.guessed("grippers", f"{gripper.name} opens to {1000 * robot.upper[gripper.joint]:.0f} mm, by {joints}.")
    if not robot.grippers:
        notes.to_do("grippers", "None was found, so nothing can be moved. If the robot has one, give its joints here.")


def _note_the_rest(robot: Robot, heard: Mapping[str, Heard], out: Path, notes: Notes) -> None:
    if robot.profile.wire.states.keys() & heard.keys():
        notes.guessed("home", "The first joints in the bag.")
    else:
        notes.to_do("home", "Give the joints at which episodes begin. Without them, each is 0.")
    if robot.profile.wire.states.keys() == read_profile("cobot_magic").wire.states.keys():
        notes.to_do(
            "wire",
            "These are a Cobot Magic's topics. Its drivers reverse and offset some joints against the published Piper "
            "URDF. With that URDF, copy `conventions` and `limits` from the bundled profile cobot_magic.",
        )
    if lacking := [name for name, camera in robot.profile.cameras.items() if camera.missing]:
        command = f"physeval calibrate --profile {out} --out NEW.yaml DATA"
        notes.to_do("cameras", f"Not calibrated: {', '.join(lacking)}. Import some recordings, and run `{command}`.")


def _from(profile: Path, path: Path) -> str:
    return os.path.relpath(expanded(path).resolve(), profile.resolve().parent)
