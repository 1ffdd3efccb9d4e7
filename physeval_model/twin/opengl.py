"""An OpenGL context that needs no display."""

import importlib
import os
import sys
from typing import Any

import mujoco

from physeval_model.errors import InputError


def open_context() -> Any:
    """EGL, which uses a GPU where there is one and Mesa's CPU renderer elsewhere. `MUJOCO_GL` picks another."""
    chosen = os.environ.get("MUJOCO_GL") or (None if sys.platform == "linux" else "the platform's own")
    try:
        # MuJoCo reads MUJOCO_GL when it is imported, which may have been long before this module was.
        backend = mujoco if chosen else importlib.import_module("mujoco.egl")
        # MuJoCo draws into a buffer of its own, so the context's size does not matter.
        return backend.GLContext(16, 16)
    except Exception as error:  # PyOpenGL reports a missing library by whatever it trips over
        raise InputError(
            f"The twin cannot draw with OpenGL backend {chosen or 'egl'}: {error}. On Debian or Ubuntu, install "
            "libegl1, libgl1 and libgl1-mesa-dri; or install libosmesa6 and set MUJOCO_GL=osmesa."
        ) from error
