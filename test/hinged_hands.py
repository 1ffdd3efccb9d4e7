"""The bundled arms with hinged fingers: a parallel linkage like a Robotiq 2F-85's, and one jaw like an SO-100's."""

import re

from physeval_model.bundled import SHARE


def box(size, xyz, pitch=0):
    shape = f'<geometry><box size="{size}"/></geometry><material name="joint"/>'
    return f'<visual><origin xyz="{xyz}" rpy="0 {pitch} 0"/>{shape}</visual>'


def hinge(name, parent, xyz, axis_y, visuals, upper, mimic=""):
    return (
        f'<link name="{name}_link">{visuals}</link><joint name="{name}" type="revolute"><parent link="{parent}"/>'
        f'<child link="{name}_link"/><origin xyz="{xyz}"/><axis xyz="0 {axis_y} 0"/>'
        f'<limit lower="0" upper="{upper}" effort="10" velocity="2"/>{mimic}</joint>'
    )


def linkage(arm):
    """At 0 the pads are 85 mm apart, and at 0.8 rad they meet."""
    parts, mimic = [], f'<mimic joint="{arm}_a_knuckle"/>'
    for side, s in (("a", 1), ("b", -1)):
        bar, name = box("0.008 0.02 0.057", f"{s * 0.0185} 0 0.0215", s * 0.71), f"{arm}_{side}"
        pad = box("0.007 0.022 0.04", f"{s * -0.0217} 0 0.027") + box("0.026 0.02 0.012", f"{s * -0.009} 0 0.004")
        parts += [
            hinge(f"{name}_knuckle", f"{arm}_link6", f"{s * 0.0307} 0 0.045", -s, bar, 0.8, mimic * (side == "b")),
            hinge(f"{name}_strut", f"{arm}_link6", f"{s * 0.0127} 0 0.052", -s, bar, 0.8, mimic),
            hinge(f"{name}_pad", f"{name}_knuckle_link", f"{s * 0.037} 0 0.043", s, pad, 0.8, mimic),
        ]
    return box("0.07 0.06 0.05", "0 0 0.025"), "".join(parts)


def jaw(arm):
    """At 0 the jaw lies on a finger that is part of the palm."""
    palm = box("0.06 0.04 0.06", "0 0 0.03") + box("0.01 0.018 0.08", "-0.005 0 0.1")
    return palm, hinge(f"{arm}_jaw", f"{arm}_link6", "0.02 0 0.05", 1, box("0.01 0.018 0.08", "-0.015 0 0.05"), 1.0)


def with_hands(hand):
    text = (SHARE / "urdf/dual_arm.urdf").read_text()
    text = re.sub(r'<(link|joint) name="\w+_(link|joint)[78]".*?</\1>', "", text, flags=re.DOTALL)
    for arm in ("left", "right"):
        palm, fingers = hand(arm)
        link = f'<link name="{arm}_link6">'
        text = re.sub(f"{link}.*?</link>", f"{link}{palm}</link>{fingers}", text, flags=re.DOTALL)
    return text
