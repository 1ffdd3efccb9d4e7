"""`physeval capture`."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from physeval_model.cli.import_ import Outcomes
from physeval_model.errors import InputError

IMPORTED = "imported"


def capture(
    out: Annotated[Path, typer.Option(help="A new folder for the start; with --from, for the starts.")],
    profile: Annotated[str | None, typer.Option(help="A bundled profile's name, or a file. A draft will do.")] = None,
    sources: Annotated[list[Path] | None, typer.Option("--from", help="An imported folder, or recordings.")] = None,
    outcomes: Outcomes = None,
    held_out: Annotated[float | None, typer.Option(min=0, max=1, help="Of recordings. [default: 0.2]")] = None,
    timeout_s: Annotated[float, typer.Option(min=0.1, max=3600, help="How long to wait for live topics.")] = 15,
) -> None:
    """Save a start from the live topics of a robot at rest, or one from each recording. It commands nothing."""
    if sources:
        _from_recordings(sources, out, profile, outcomes, held_out)
    elif profile is None or outcomes or held_out is not None:
        raise InputError("Give --profile alone for live topics, or --from for recordings.")
    else:
        _live(profile, out, timeout_s)


def _live(profile: str, out: Path, timeout_s: float) -> None:
    from physeval_model.recordings.start import write_start
    from physeval_model.robot.robot import Robot

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists already, and is left as it is. Choose a new folder.")
    if not (entries := list(entry_points(group="physeval.live", name="capture"))):
        raise InputError("PhysEval was installed without its live capture. Run `make setup` again.")
    start = entries[0].load()(Robot(profile, draft=True), timeout_s)
    write_start(start, out)
    cameras = (f"{name}{'' if view.depth_m.any() else ' (no depth)'}" for name, view in start.views.items())
    print(f"Saved {out}: {len(start.joints)} joints, and {', '.join(cameras)}.")


def _from_recordings(
    sources: list[Path], out: Path, profile: str | None, outcomes: Path | None, held_out: float | None
) -> None:
    from physeval_model.importing.bulk_starts import save_starts
    from physeval_model.recordings.episode import SUFFIX

    found = {
        source: sorted(source.glob(f"episodes/*{SUFFIX}")) or sorted(source.glob(f"*{SUFFIX}")) for source in sources
    }
    episodes, refused = [path for paths in found.values() for path in paths], False
    if raw := [source for source, paths in found.items() if not paths]:
        from physeval_model.importing.run import Import
        from physeval_model.robot.robot import Robot

        if profile is None:
            raise InputError(f"{raw[0]} is no folder that `physeval import` made. For recordings, give --profile too.")
        job = Import(outcomes=outcomes, held_out=Import.held_out if held_out is None else held_out)
        print(report := job.run(Robot(profile, draft=True), raw, out / IMPORTED))
        episodes, refused = episodes + sorted((out / IMPORTED).glob(f"episodes/*{SUFFIX}")), bool(report.refused)
    elif outcomes or held_out is not None:
        raise InputError("Imported episodes keep their outcomes and their split, which training goes by.")
    saved = save_starts(episodes, out)
    places = ", ".join(f"{count} in {folder}" for folder, count in sorted(saved.counts.items()))
    print(f"Starts: {places or 'none'}; {saved.new} new.")
    if refused:
        raise typer.Exit(1)
