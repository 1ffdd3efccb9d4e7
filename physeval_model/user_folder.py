"""Where PhysEval keeps what belongs to the user, and to no one model, start or study."""

import os
from pathlib import Path


def home() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(os.environ.get("PHYSEVAL_HOME") or shared / "physeval").expanduser().absolute()
