"""The install: its extras, OpenGL and ROS."""

import platform
import subprocess
import sys
from importlib.metadata import entry_points
from importlib.util import find_spec
from types import ModuleType

import torch

from physeval_model.checkup.findings import Area
from physeval_model.errors import InputError

EXTRAS = {"twin": "mujoco", "judge": "transformers", "wan": "peft", "openpi": "openpi_client", "ray": "ray"}
OPENGL_TRIAL = "from physeval_model.twin.opengl import open_context; c = open_context(); c.make_current(); c.free()"
OPENGL_PATIENCE_S = 120


def check_install(area: Area, needs_ros: bool) -> ModuleType | None:
    """Returns `physeval_ros.checkup`, if ROS works."""
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    area.ok(f"Python {platform.python_version()}, and torch {torch.__version__} on {device}.")
    absent = [extra for extra, package in EXTRAS.items() if find_spec(package) is None]
    rest = f" To add the others: pip install '.[{','.join(absent)}]'" if absent else ""
    area.ok(f"Extras: {', '.join(extra for extra in EXTRAS if extra not in absent) or 'none'}.{rest}")
    if "twin" not in absent:
        _check_opengl(area)
    try:
        if not (entries := entry_points(group="physeval.checkups", name="ros")):
            raise InputError("physeval_ros is not registered. Run `make setup` again, or `pip install .`")
        ros = next(iter(entries)).load()
        area.ok(ros.describe_install())
    except InputError as error:
        if needs_ros:
            area.fault(str(error))
        else:
            area.warning(f"The node cannot run. {error}")
        return None
    return ros


def _check_opengl(area: Area) -> None:
    # In a process of its own, which a broken driver may crash.
    try:
        done = subprocess.run(
            [sys.executable, "-c", OPENGL_TRIAL], capture_output=True, text=True, timeout=OPENGL_PATIENCE_S
        )
        cause = (done.stderr.strip().rpartition("\n")[2] or "It crashed.") if done.returncode else ""
    except subprocess.TimeoutExpired:
        cause = f"It gave no answer in {OPENGL_PATIENCE_S} s."
    if not cause:
        area.ok("OpenGL works, for the twin.")
    elif "InputError: " in cause:
        area.fault(cause.partition("InputError: ")[2])
    else:
        area.fault(f"OpenGL fails, so the twin cannot draw. Set MUJOCO_GL to egl or osmesa. {cause}")
