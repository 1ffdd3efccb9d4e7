"""Where the files that ship with PhysEval are."""

from pathlib import Path

SHARE = Path(__file__).resolve().parent.parent
"""The folder that holds `urdf/` and `config/`."""
