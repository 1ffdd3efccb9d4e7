"""The public robot descriptions that tests read, and two real Pipers joined as one robot."""

import copy
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest


def data_folder():
    if not (folder := os.environ.get("PHYSEVAL_TEST_DATA")):
        pytest.skip("PHYSEVAL_TEST_DATA is unset, so the public robot descriptions and photographs cannot be found.")
    return Path(folder).resolve()


def two_pipers():
    """URDF text that fits the `dual_arm` profile: the published Piper twice, changed only in its names."""
    robots = data_folder() / "robots"
    piper = ElementTree.parse(robots / "piper_description/urdf/piper_description.urdf").getroot()
    root = ElementTree.Element("robot", name="two_pipers")
    ElementTree.SubElement(root, "link", name="world")
    for side, y in (("left", 0.3), ("right", -0.3)):
        mount = ElementTree.SubElement(root, "joint", name=f"{side}_mount", type="fixed")
        ElementTree.SubElement(mount, "parent", link="world")
        ElementTree.SubElement(mount, "child", link=f"{side}_base_link")
        ElementTree.SubElement(mount, "origin", xyz=f"0 {y} 0")
        for part in copy.deepcopy(piper):
            part.set("name", f"{side}_{part.get('name')}")
            for end in (*part.iter("parent"), *part.iter("child")):
                end.set("link", f"{side}_{end.get('link')}")
            for mesh in part.iter("mesh"):
                mesh.set("filename", mesh.get("filename").replace("package://", f"file://{robots}/"))
            root.append(part)
    return ElementTree.tostring(root, encoding="unicode")
