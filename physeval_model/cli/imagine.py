"""`physeval imagine`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option


def imagine(
    actions: Annotated[Path, Option(help="A CSV file: joint names, then one row of targets per camera period.")],
    out: Annotated[Path, Option(help="A new or empty folder.")],
    profile: Annotated[str, Option(help="A bundled profile's name, or a profile file.")] = "dual_arm",
    start: Annotated[str, Option(help="A bundled start's name, or a start's folder.")] = "place",
    model: Annotated[str, Option(help="A bundled model's name, or a checkpoint's folder.")] = "mini",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same frames.")] = 0,
    instruction: Annotated[str, Option(help="The task in words, for a model that reads text.")] = "",
    sampling_steps: Annotated[int | None, Option(help="Of a model that denoises. [default: the model's own]")] = None,
) -> None:
    """Imagine what a list of joint targets does, open loop, and write the images and a video."""
    from physeval_model.recordings.actions import read_actions
    from physeval_model.recordings.start import read_start
    from physeval_model.robot.robot import Robot

    robot, first = Robot(profile), replace(read_start(start), instruction=instruction)
    targets = read_actions(actions, robot, robot.joint_array(first.joints, f"Start {first.name}"))

    # Only now, so that a bad file is refused before the model has loaded.
    from physeval_model.imagination.open_loop import MOVABLE_FILE, VIDEO_FILE, write_run
    from physeval_model.imagination.world import ImaginedWorld

    movable = write_run(ImaginedWorld(robot, model, sampling_steps=sampling_steps), first, targets, seed, out)
    print(f"Frames 0000 to {len(targets) - 1:04} of {', '.join(robot.cameras)} are in {out}, with {VIDEO_FILE}.")
    print(f"{movable} See {out / MOVABLE_FILE}.")
