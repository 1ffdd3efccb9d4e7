"""Which of a dataset's cameras is which of the profile's."""

import re
from collections.abc import Collection, Sequence

from physeval_model.errors import InputError
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Ledger
from physeval_model.robot.robot import Robot

SYNONYMS = {"high": "head", "top": "head", "front": "head", "hand": "wrist"}
IDLE_WORDS = {"cam", "camera", "image", "images", "rgb", "color"}


def match_cameras(
    robot: Robot, keys: Sequence[str], overrides: Overrides, ledger: Ledger, absent: Collection[str] = ()
) -> dict[str, str]:
    """Each camera's key. `absent` are the keys whose files are missing."""
    matches = {camera: _given(camera, name, keys) for camera, name in overrides.cameras.items()}
    for alike in (_last_part, _words):
        for camera in (name for name in robot.profile.cameras if name not in matches):
            found = [key for key in keys if alike(key) == alike(camera) and key not in matches.values()]
            if len(found) == 1:
                matches[camera] = found[0]
    cameras = [camera for camera in robot.profile.cameras if camera not in matches]
    spare = [key for key in keys if key not in (*matches.values(), *absent)]
    for on_wrist in (False, True):
        pair = [[name for name in names if ("wrist" in _words(name)) == on_wrist] for names in (cameras, spare)]
        if len(pair[0]) == len(pair[1]) == 1:
            matches[pair[0][0]] = pair[1][0]
            ledger.note(f"Camera {pair[0][0]} is taken to be {pair[1][0]}, the only one that it can be.")
    if unused := [key for key in spare if key not in matches.values()]:
        ledger.note(f"The profile has no camera for {', '.join(unused)}. --camera NAME={unused[0]} takes one.")
    if lacking := [camera for camera in cameras if camera not in matches]:
        ledger.note(f"No pictures are found for {', '.join(lacking)}.")
    return {camera: key for camera, key in matches.items() if key not in absent}


def _given(camera: str, name: str, keys: Sequence[str]) -> str:
    if len(found := [key for key in keys if name in (key, _last_part(key))]) != 1:
        raise InputError(f"--camera {camera}={name} names none of its cameras: {', '.join(keys)}.")
    return found[0]


def _last_part(key: str) -> str:
    return key.rpartition(".")[2]


def _words(key: str) -> set[str]:
    return {SYNONYMS.get(word, word) for word in re.split(r"[_\W]+", _last_part(key).lower())} - IDLE_WORDS
