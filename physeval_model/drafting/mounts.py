"""The link that carries a camera, and where: by TF if the bag has it, and else by the camera's name."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from physeval_model.drafting.arms import Arm, arms_on
from physeval_model.drafting.names import SIDES, side_of, words
from physeval_model.drafting.notes import Notes
from physeval_model.drafting.survey import Heard
from physeval_model.geometry.poses import invert, pose
from physeval_model.robot.robot import Robot

ON_A_HAND = {"wrist", "hand", "gripper", "arm", "ee", "eef", "tool", "flange"}
Frames = Mapping[str, Mapping[str, np.ndarray]]
"""`frames[a][b]` is `T_a_b`."""


def rigid_frames(robot: Robot, heard: Mapping[str, Heard]) -> Frames:
    """The transforms that never change, other than the URDF's. ROS 1 often repeats them on /tf."""
    seen = defaultdict(list)
    for one in (one for one in heard.values() if one.type == "TFMessage"):
        for stamped in (stamped for message in one.messages for stamped in message.transforms):
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            ends = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
            seen[ends].append([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w])
    frames: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for (parent, child), rows in seen.items():
        usable = np.isfinite(rows).all() and np.linalg.norm(rows[0][3:]) > 0.5
        if usable and np.ptp(rows, axis=0).max() < 1e-6 and not {parent, child}.issubset(robot.link_names):
            T = pose(Rotation.from_quat(rows[0][3:]).as_matrix(), np.array(rows[0][:3]))
            frames[parent][child], frames[child][parent] = T, invert(T)
    return frames


def draft_mount(robot: Robot, arms: list[Arm], frames: Frames, name: str, frame: str, notes: Notes) -> dict[str, Any]:
    """The keys `link` and `T_link_optical`, as far as they are known."""
    if found := _nearest_link(robot, frames, frame):
        link, T_link_frame = found
        if "optical" not in frame:
            notes.guessed("cameras", f"{name} is on {link}. Its frame, {frame}, does not seem to be an optical one.")
            return {"link": link}
        notes.guessed("cameras", f"{name} is on {link}, where {'the URDF' if link == frame else 'TF'} has {frame}.")
        return {"link": link, "T_link_optical": (T_link_frame.round(6) + 0.0).tolist()}
    said = set(words(name)) - {"camera", "cam"}
    if said & ON_A_HAND or (said and said.issubset(SIDES) and len(arms) > 1):
        if len(sided := arms_on(side_of(name), arms)) == 1:
            link = sided[0].palm or robot.kinematics.urdf_joints[-1].child
            notes.guessed("cameras", f"By its name, {name} is on {link}.")
            return {"link": link}
        notes.to_do(
            "cameras", f"{name} seems to be on a hand. Give its `link`: {' or '.join(a.palm or '' for a in arms)}."
        )
    else:
        notes.guessed("cameras", f"{name} is fixed. If an arm carries it, give its `link`.")
    return {}


def _nearest_link(robot: Robot, frames: Frames, frame: str) -> tuple[str, np.ndarray] | None:
    waiting, reached = deque([(frame, np.eye(4))]), {frame}
    while waiting:
        here, T_here_frame = waiting.popleft()
        if here in robot.link_names:
            return here, T_here_frame
        for there in [there for there in frames.get(here, {}) if there not in reached]:
            reached.add(there)
            waiting.append((there, frames[there][here] @ T_here_frame))
    return None
