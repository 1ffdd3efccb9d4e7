"""Distance fields of the grippers' links."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from physeval_model.geometry.fields import Fields, build_field, join_fields
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.robot import Robot

PALM = 2
"""The role of a palm's links. Fingers have role 0 on the tool's −y side, and 1 on the other."""


class HandFields(NamedTuple):
    fields: Fields
    links: Int[np.ndarray, " body"]
    grippers: Int[np.ndarray, " body"]
    roles: Int[np.ndarray, " body"]


@cache
def hand_fields(robot: Robot) -> HandFields:
    bodies = []
    for index, gripper in enumerate(robot.grippers):
        for place, finger in enumerate(gripper.fingers):
            bodies += [(link, index, 2 * place // len(gripper.fingers)) for link in finger]
        bodies += [(link, index, PALM) for link in gripper.palm_links if robot.meshes[link]]
    links, grippers, roles = np.array(bodies, np.int64).reshape(-1, 3).T.copy()
    fields = join_fields(in_parallel(lambda link: build_field(robot.meshes[link]), links))
    return HandFields(fields, links, grippers, roles)
