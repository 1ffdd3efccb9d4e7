"""`physeval recover`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from physeval_model.errors import InputError


def recover(
    paths: Annotated[list[Path], typer.Argument(help="Bags, or folders of bags such as `record` names.")],
    out: Annotated[Path | None, typer.Option(help="A folder for the copies. By default, each bag's own.")] = None,
) -> None:
    """Make whole copies of the bags that a killed node or a full disk left open. Nothing is changed or deleted."""
    from physeval_ros import bag_recovery

    bags = list(dict.fromkeys(bag for path in paths for bag in bag_recovery.unfinished(path)))
    if not bags:
        print("Every bag is whole.")
    failed = False
    for bag in bags:
        try:
            if bag_recovery.is_whole(copy := bag_recovery.recovered_path(bag)):
                print(f"{bag} was recovered before, as {copy}.")
                continue
            done = bag_recovery.recover(bag, out)
            lost = f" The last {done.unread_bytes:,} bytes could not be read." if done.unread_bytes else ""
            print(f"Recovered {done.messages:,} messages, {done.duration_s:.1f} s, into {done.path}.{lost}")
        except bag_recovery.StillOpen as news:
            print(news)
        except (InputError, OSError) as error:  # one bad bag must not keep the others from being saved
            print(f"Error: {error}", file=sys.stderr)
            failed = True
    if failed:
        raise typer.Exit(1)
