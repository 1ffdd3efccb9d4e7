"""The `physeval` command. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import functools
import gc
import io
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import typer

from physeval_model.cli.ablate import ablate
from physeval_model.cli.bench import bench
from physeval_model.cli.bench_wan import bench_wan
from physeval_model.cli.bench_workflows import bench_workflows
from physeval_model.cli.calibrate import calibrate
from physeval_model.cli.capture import capture
from physeval_model.cli.collect import collect
from physeval_model.cli.compare import compare
from physeval_model.cli.depth import depth
from physeval_model.cli.doctor import doctor
from physeval_model.cli.evaluate import evaluate
from physeval_model.cli.imagine import imagine
from physeval_model.cli.import_ import import_
from physeval_model.cli.info import info
from physeval_model.cli.init import init
from physeval_model.cli.practice_cell import practice_cell
from physeval_model.cli.score_chunks import score_chunks
from physeval_model.cli.train import train
from physeval_model.cli.train_judge import train_judge
from physeval_model.cli.train_policy import train_policy
from physeval_model.cli.train_vae import train_vae
from physeval_model.cli.validate import validate
from physeval_model.errors import InputError
from physeval_model.user_folder import expanded

COMMANDS: tuple[Callable[..., None], ...] = (
    *(imagine, info, init, import_, capture, calibrate, doctor),
    *(bench, bench_wan, bench_workflows, collect, practice_cell, depth),
    *(train, train_vae, train_policy, train_judge),
    *(validate, score_chunks, evaluate, compare, ablate),
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A world model that pretends to be the robot.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for command in COMMANDS:
        app.command(command.__name__.rstrip("_").replace("_", "-"))(_expanding_paths(command))
    for entry in entry_points(group="physeval.commands"):
        app.command(entry.name)(_expanding_paths(entry.load()))
    return app


def _expanding_paths(command: Callable[..., None]) -> Callable[..., None]:
    """A shell leaves the `~` of `--out=~/runs` as it is."""

    def expand(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(expand, value))
        return expanded(value) if isinstance(value, Path) else value

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(**{name: expand(value) for name, value in options.items()})

    return run


def main() -> None:
    # Python would otherwise search torch's objects for garbage as it ends, for about a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' names may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="physeval")
    except (InputError, OSError, FloatingPointError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
