"""What ROS adds to the `physeval` command. Commands import ROS when they run: `--help` must work without it."""

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from physeval_model.cli.extras import require
from physeval_model.errors import InputError
from physeval_ros.options import DESCRIPTIONS, Options

if TYPE_CHECKING:
    from physeval_model.robot.robot import Robot
    from physeval_model.world import Start as CapturedStart

Profile = Annotated[str, typer.Option(help=DESCRIPTIONS["profile"])]
Model = Annotated[str, typer.Option(help=DESCRIPTIONS["model"])]
Start = Annotated[str, typer.Option(help=DESCRIPTIONS["start"])]
Record = Annotated[str, typer.Option(help=DESCRIPTIONS["record"])]
World = Annotated[str, typer.Option(help=DESCRIPTIONS["world"])]


def require_ros() -> None:
    for package in ("rclpy", "cv_bridge", "physeval_msgs.msg"):
        try:
            found = getattr(find_spec(package), "origin", None)
        except ModuleNotFoundError:
            found = None
        if not found:
            raise InputError(
                f"This command needs ROS 2, and {package} was not found. "
                "Run `make setup` and `source .venv/bin/activate`, or source a workspace that has built physeval."
            )


def capture_live(robot: "Robot", timeout_s: float) -> "CapturedStart":
    """For `physeval capture`, which may not import ROS."""
    require_ros()
    from physeval_ros.capture import listen

    return listen(robot, timeout_s)


def sim(
    profile: Profile = Options.profile,
    model: Model = Options.model,
    start: Start = Options.start,
    record: Record = Options.record,
    world: World = Options.world,
    seed: Annotated[int, typer.Option(help=DESCRIPTIONS["seed"], min=0, max=2**32 - 1)] = Options.seed,
    robot_description: Annotated[str, typer.Option(help=DESCRIPTIONS["robot_description"])] = "",
    task: Annotated[str, typer.Option(help=DESCRIPTIONS["task"])] = Options.task,
    clock: Annotated[str, typer.Option(help=DESCRIPTIONS["clock"])] = Options.clock,
    patience_s: Annotated[float, typer.Option(help=DESCRIPTIONS["patience_s"])] = Options.patience_s,
    wire: Annotated[str, typer.Option(help=DESCRIPTIONS["wire"])] = Options.wire,
    tf: Annotated[bool, typer.Option(help=DESCRIPTIONS["tf"])] = Options.tf,
    observers: Annotated[str, typer.Option(help=DESCRIPTIONS["observers"])] = Options.observers,
    sampling_steps: Annotated[int, typer.Option(help=DESCRIPTIONS["sampling_steps"])] = Options.sampling_steps,
    ros_args: Annotated[list[str] | None, typer.Argument(help="After `--`: --ros-args and what follows it.")] = None,
) -> None:
    """Run the virtual robot as a ROS 2 node."""
    require_ros()
    from physeval_ros.main import serve

    if ros_args and ros_args[0] != "--ros-args":
        raise InputError(f"Unexpected argument '{ros_args[0]}'. Options are flags here, as in `--world twin`.")
    given = profile, model, start, record, world, seed, robot_description, task, clock, patience_s, wire, tf, observers
    serve(Options(*given, sampling_steps), ros_args or [])


def bench_ros(
    profile: Profile = Options.profile,
    urdf: Annotated[str, typer.Option(help="A URDF file to use in place of the profile's.")] = "",
    model: Model = Options.model,
    start: Annotated[str, typer.Option(help="A start. [default: place; with --urdf, as the twin photographs it]")] = "",
    record: Annotated[str, typer.Option(help="A folder that keeps the bags. [default: they are deleted]")] = "",
    world: World = Options.world,
    seconds: Annotated[float, typer.Option(help="How long to count frames.", min=1, max=300)] = 30,
    depth: Annotated[bool, typer.Option(help="Subscribe to depth as well as colour.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time the node from another process, with the arms moving and a bag recording."""
    require_ros()
    if urdf and not start:
        require("bench-ros --urdf", "mujoco")
    from physeval_ros.bench import measure

    options = Options(profile, model, start or ("" if urdf else Options.start), record, world, robot_description=urdf)
    result = measure(options, seconds, depth)
    print(json.dumps(vars(result)) if as_json else result)
