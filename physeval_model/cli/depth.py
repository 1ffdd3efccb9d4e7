"""`physeval depth`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError

if TYPE_CHECKING:
    from physeval_model.calibration.monocular_files import Estimator, Outcome

DEFAULT_MODEL = "depth-anything/Depth-Anything-V2-Small-hf"


def depth(
    folders: Annotated[
        list[Path], Argument(help="Starts, folders of starts, or folders that `physeval import` wrote.")
    ],
    profile: Annotated[str | None, Option(help="The calibrated robot.", show_default="a recording's own")] = None,
    model: Annotated[str, Option(help="A transformers depth model: a hub name or a folder.")] = DEFAULT_MODEL,
    table_height: Annotated[float | None, Option(help="Of the table over the URDF's root, in metres.")] = None,
    footage: Annotated[bool, Option(help="Also for each frame of the recordings, which training needs.")] = True,
    redo: Annotated[bool, Option("--redo", help="Replace depth that was estimated before.")] = False,
) -> None:
    """Estimate depth for colour-only cameras, and bring it to metres against the robot. Measured depth stays."""
    require("depth", "transformers")
    from physeval_model.calibration.monocular import DepthModel
    from physeval_model.calibration.monocular_files import Estimator

    if table_height is not None and not (math.isfinite(table_height) and abs(table_height) < 2):
        raise InputError(f"--table-height is {table_height:g}, and must be in metres, between -2 and 2.")
    # Before a model is fetched.
    starts = _starts(folders, profile)
    network = DepthModel(model)
    filled = refused = 0
    for outcome in _outcomes(Estimator(network, network.inverse, network.name, table_height, redo), starts, footage):
        filled, refused = filled + bool(outcome.frames), refused + (not outcome.frames)
        told = f"estimated, {1000 * outcome.misfit_m:.0f} mm off the robot and the table" if outcome.frames else ""
        if outcome.refused:
            told += f"; {outcome.refused} frames have none: " if outcome.frames else "no depth: "
        print(f"{outcome.folder}, {outcome.camera}: {told}{outcome.reason}.", flush=True)
    if refused:
        raise InputError(f"Estimated {filled} depth files, and could not make {refused}. The reasons are above.")
    print(f"Estimated {filled} depth files." if filled else "Every camera has depth already.")


def _starts(folders: Sequence[Path], profile: str | None) -> dict[Path, tuple[str, list[Path]]]:
    """Each start, with its profile and the episodes that begin with it."""
    from physeval_model.recordings.episode import SUFFIX, read_sources
    from physeval_model.recordings.robots import load_robot
    from physeval_model.recordings.start import source_episode

    starts: dict[Path, tuple[str, list[Path]]] = {}
    for folder in folders:
        for path in sorted(folder.rglob(f"*{SUFFIX}")):
            own, start = read_sources(path)
            starts.setdefault(start, (profile or own, []))[1].append(path)
        if not (found := sorted(path.parent.resolve() for path in folder.rglob("joints.yaml"))):
            raise InputError(f"{folder} is neither a start nor a folder that holds any: it has no joints.yaml.")
        for start in (start for start in found if start not in starts):
            episode = source_episode(start)
            if not (own := profile or (read_sources(episode)[0] if episode and episode.exists() else "")):
                raise InputError(f"Start {start} does not say whose it is. Give --profile.")
            starts[start] = own, []
    for own, _ in starts.values():
        load_robot(own)
    return starts


def _outcomes(estimator: "Estimator", starts: dict[Path, tuple[str, list[Path]]], footage: bool) -> Iterator["Outcome"]:
    from physeval_model.recordings.episode import footage_folder
    from physeval_model.recordings.robots import load_robot

    for start, (profile, episodes) in starts.items():
        outcomes, table_m = estimator.fill_start(load_robot(profile), start)
        yield from outcomes
        for episode in episodes if footage else ():
            if folder := footage_folder(episode):
                yield from estimator.fill_footage(load_robot(profile), episode, folder, table_m)
