"""The user's folders: `~` in a path, and where PhysEval keeps what belongs to no one model, start or study."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """As in a shell, a `~name` that is no user's stays as it is. `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))


def home() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return expanded(os.environ.get("PHYSEVAL_HOME") or shared / "physeval").absolute()
