"""What a URDF must keep to. Faults are clauses, which its parser completes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import urchin

from physeval_model.errors import InputError

MOST_LINKS = 500
MOST_JOINTS_IN_A_ROW = 100
"""The kinematics library recurses along them."""
MOST_VISUALS = 2000
MOST_TRIANGLES = 2_000_000
"""In one mesh."""
MOST_MESH_BYTES = 100 * 2**20
MOST_BYTES_OF_MESHES = 400 * 2**20
"""A file counts each time that it is used."""
FARTHEST_M = 1e6


def check_counts(root: ElementTree.Element) -> None:
    for tag, most in (("link", MOST_LINKS), ("joint", MOST_LINKS), ("link/visual", MOST_VISUALS)):
        if (count := len(root.findall(tag))) > most:
            raise InputError(f"it has {count:,} {tag.rpartition('/')[2]}s, and the limit is {most:,}")


def check_depth(urdf: urchin.URDF) -> None:
    level = {urdf.base_link.name}
    for _ in range(MOST_JOINTS_IN_A_ROW + 1):
        level = {joint.child for joint in urdf.joints if joint.parent in level} if level else level
    if level:
        raise InputError(f"it has more than {MOST_JOINTS_IN_A_ROW} joints in a row, which is the limit")


def check_mesh_files(paths: Sequence[Path]) -> None:
    sizes = [path.stat().st_size for path in paths]
    if max(sizes, default=0) > MOST_MESH_BYTES:
        largest = paths[sizes.index(max(sizes))]
        raise InputError(f"its mesh {largest} is larger than {MOST_MESH_BYTES / 2**20:g} MB, which is the limit")
    if sum(sizes) > MOST_BYTES_OF_MESHES:
        raise InputError(f"its meshes have more than {MOST_BYTES_OF_MESHES / 2**20:g} MB, which is the limit")


def check_numbers(urdf: urchin.URDF) -> None:
    """The kernels that draw and measure take their numbers on trust."""
    for what, numbers in _numbers(urdf):
        if numbers is not None and not (np.abs(numbers) <= FARTHEST_M).all():
            raise InputError(f"the {what} is not a number, or is over {FARTHEST_M:,.0f}")
        if what.startswith(("size", "scale")) and isinstance(numbers, np.ndarray) and numbers.shape != (3,):
            raise InputError(f"the {what} needs 3 numbers")
    for joint in urdf.joints:
        if joint.limit is not None and np.isnan([joint.limit.lower or 0, joint.limit.upper or 0]).any():
            raise InputError(f"a limit of joint '{joint.name}' is not a number")


def _numbers(urdf: urchin.URDF) -> Iterator[tuple[str, np.ndarray | float | None]]:
    for joint in urdf.joints:
        yield f"origin of joint '{joint.name}'", joint.origin
        if joint.joint_type != "fixed":
            yield f"axis of joint '{joint.name}'", joint.axis
        if joint.mimic is not None:
            yield f"mimic of joint '{joint.name}'", np.array([joint.mimic.multiplier, joint.mimic.offset])
    for link in urdf.links:
        for visual in link.visuals:
            yield f"origin of a visual of link '{link.name}'", visual.origin
            yield f"colour of link '{link.name}'", getattr(visual.material, "color", None)
            for key in ("size", "radius", "length", "scale"):
                yield f"{key} of a visual of link '{link.name}'", getattr(visual.geometry.geometry, key, None)
