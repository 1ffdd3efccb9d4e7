"""Where the files that ship with PhysEval are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL, _IN_CHECKOUT = _PACKAGE / "share", _PACKAGE.parent
_IN_COLCON_PREFIX = [prefix / "share" / "physeval" for prefix in _PACKAGE.parents]

SHARE = next(
    (folder for folder in (_IN_WHEEL, _IN_CHECKOUT, *_IN_COLCON_PREFIX) if (folder / "config" / "profiles").is_dir()),
    _IN_CHECKOUT,
)
"""The folder that holds `urdf/` and `config/`."""
