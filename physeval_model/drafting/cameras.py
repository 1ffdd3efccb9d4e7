"""The cameras of a bag: their topics, their encodings and their calibration."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from physeval_model.drafting.names import words
from physeval_model.drafting.notes import Notes
from physeval_model.drafting.survey import Heard
from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.lens import Lens
from physeval_model.recordings.bags import IMAGE_TYPES
from physeval_model.recordings.image_messages import read_depth_m, read_rgb
from physeval_model.robot.camera_info import message_lens
from physeval_model.robot.wire_topics import info_beside
from physeval_model.world import Size

STREAM = re.compile(r"(image|colou?r|rgb|depth|aligned|compressed|camera_info|raw|rect).*", re.IGNORECASE)
"""The parts of a topic's name that tell one camera's streams apart."""
NOT_A_VIEW = re.compile(r"(^|/)(infra\d?|ir|mask|debug|motion|robot_to_scene|scene_to_gripper)(/|$)|image_mono")


class FoundCamera(NamedTuple):
    topics: dict[str, Any]
    """Its entry in `wire.cameras`."""
    frame: str
    lens: Lens | None


def find_cameras(heard: Mapping[str, Heard], rate_hz: float, notes: Notes) -> dict[str, FoundCamera]:
    images = [topic for topic, one in heard.items() if one.type in IMAGE_TYPES and not NOT_A_VIEW.search(topic)]
    depths = [topic for topic in images if _is_depth(topic, heard[topic].messages[0])]
    cameras: dict[str, FoundCamera] = {}
    for topic in sorted((topic for topic in images if topic not in depths), key=lambda t: (_is_rectified(t), t)):
        if (name := camera_name(topic)) in cameras:
            if _base(topic) != cameras[name].topics["color"]:
                notes.guessed("cameras", f"/{topic} is left out, as another stream of {name}.")
            continue
        message = heard[topic].messages[0]
        try:
            size = image_size(message, depth=False)
        except InputError as error:
            notes.to_do("cameras", f"/{topic} is left out. {error}")
            continue
        frame, entry = message.header.frame_id.lstrip("/"), {"color": _base(topic)}
        entry |= _depth(name, size, frame, {t: heard[t] for t in depths if camera_name(t) == name}, notes)
        infos = [t for t, one in heard.items() if one.type == "CameraInfo" and camera_name(t) == name]
        info = min((t for t in infos if "depth" not in t), key=lambda t: t != info_beside(_base(topic)), default=None)
        if info and info != info_beside(entry["color"]):
            entry["camera_info"] = info
        # The node gives each camera a frame of its own.
        if re.fullmatch(r"\S+", frame) and frame not in (camera.frame for camera in cameras.values()):
            entry["frame_id"] = frame
        if getattr(message, "encoding", "") == "bgr8":
            entry["color_encoding"] = "bgr8"
        lens = _lens(heard[info].messages[0], info, size, _is_rectified(topic), notes) if info else None
        cameras[name] = FoundCamera(entry | _rate(name, heard[topic].rate_hz, rate_hz, notes), frame, lens)
    return cameras


def camera_name(topic: str) -> str:
    """`/camera/head/color/image_raw` gives head, and `/camera_f/color/image_raw` camera_f."""
    parts = [part for part in topic.split("/") if part and not STREAM.fullmatch(part)]
    name = re.sub(r"\W", "_", "_".join(dict.fromkeys(part for part in parts if part != "camera")), flags=re.ASCII)
    return name if name[:1].isalpha() else f"camera_{name}".rstrip("_")


def nearest_rate_hz(camera_hz: float, step_hz: float) -> float:
    """That the node can give a camera: it publishes an image every so many steps."""
    return step_hz / min(max(round(step_hz / camera_hz), 1), 999)


def image_size(message: Any, depth: bool) -> Size:
    """By reading it, so that an encoding that cannot be read is found out."""
    height, width = (read_depth_m if depth else read_rgb)(message).shape[:2]
    return width, height


def _is_depth(topic: str, message: Any) -> bool:
    kind = getattr(message, "encoding", None) or message.format
    return kind.startswith(("16UC1", "32FC1")) or ("depth" in topic.lower() and not re.match("rgb|bgr|jp", kind))


def _is_rectified(topic: str) -> bool:
    return not {"rect", "rectified"}.isdisjoint(words(topic))


def _base(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def _depth(name: str, size: Size, frame: str, depths: Mapping[str, Heard], notes: Notes) -> dict[str, Any]:
    for topic in sorted(depths, key=lambda topic: not _says_aligned(topic)):
        message = depths[topic].messages[0]
        try:
            if (found := image_size(message, depth=True)) != size:
                raise InputError(f"It is {found[0]}×{found[1]}, and the colour {size[0]}×{size[1]}.")
        except InputError as error:
            notes.to_do("cameras", f"/{topic} is left out. {error} Record depth that is aligned to the colour.")
            continue
        if not _says_aligned(topic) and message.header.frame_id.lstrip("/") != frame:
            notes.to_do("cameras", f"/{topic} has another frame than {name}'s colour. Check that they are aligned.")
        in_metres = (getattr(message, "encoding", None) or message.format).startswith("32FC1")
        return {"depth": _base(topic)} | ({"depth_encoding": "32FC1"} if in_metres else {})
    notes.guessed("cameras", f"{name} has colour only.")
    return {}


def _says_aligned(topic: str) -> bool:
    return "aligned" in topic or "registered" in topic


def _lens(message: Any, topic: str, size: Size, rectified: bool, notes: Notes) -> Lens | None:
    try:
        lens = message_lens(message, f"/{topic}")
    except InputError as error:
        notes.to_do("cameras", f"Left out: {error}")
        return None
    if rectified:
        p = list(map(float, message.p if hasattr(message, "p") else message.P))
        lens = Lens(Camera(*lens.raw.size, p[0], p[5], p[2], p[6]) if min(p[0], p[5]) > 0 else lens.raw)
    if lens.raw.size == size:
        return lens
    sizes = f"/{topic} says {lens.raw.width}×{lens.raw.height}, and the images are {size[0]}×{size[1]}"
    if abs(lens.raw.width * size[1] / (lens.raw.height * size[0]) - 1) > 0.01:
        notes.to_do("cameras", f"{sizes}, so it is left out.")
        return None
    notes.guessed("cameras", f"{sizes}, so it is scaled.")
    return replace(lens, raw=lens.raw.resized(size))


def _rate(name: str, measured_hz: float | None, rate_hz: float, notes: Notes) -> dict[str, Any]:
    served_hz = nearest_rate_hz(measured_hz or rate_hz, rate_hz)
    if measured_hz and abs(measured_hz / served_hz - 1) > 0.1:
        notes.guessed("wire", f"{name} ran at {measured_hz:.3g} Hz. The node will give it {served_hz:.3g} Hz.")
    return {"rate_hz": float(f"{served_hz:.4g}")} if served_hz < rate_hz else {}
