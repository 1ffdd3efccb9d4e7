"""What the names of joints, links and topics suggest."""

import re

SIDES = {"left": "left", "l": "left", "fl": "left", "right": "right", "r": "right", "fr": "right"}


def words(name: str) -> list[str]:
    """`/leftArm/joint_1` gives left, arm, joint, 1."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def side_of(name: str) -> str | None:
    """The first that it mentions: the left arm's right finger is on the left."""
    return next((SIDES[word] for word in words(name) if word in SIDES), None)


def names_a_gripper(name: str) -> bool:
    return bool(re.search("grip|finger|jaw|claw|knuckle|opening", name.lower()))
