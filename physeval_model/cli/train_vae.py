"""`physeval train-vae`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.errors import InputError


def train_vae(
    data: Annotated[Path, Option(help="A folder of episodes, as `physeval collect` writes them.")],
    out: Annotated[Path, Option(help="A new folder for the base, in diffusers' format.")],
    steps: Annotated[int, Option(min=1, help="Each is on 8 frames.")] = 300,
    learning_rate: Annotated[float, Option(min=0, help="The peak of the schedule.")] = 1e-3,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Seeds the weights and the clips.")] = 0,
) -> None:
    """Train a small Wan VAE, as the base of preset wan-small."""
    from physeval_model.imagination.config import PRESETS
    from physeval_model.training.small_base import train_base

    if not 0 < learning_rate <= 1:
        raise InputError(f"--learning-rate is {learning_rate}; it must be above 0 and at most 1.")
    error = train_base(PRESETS["wan-small"], data, out, steps, learning_rate, seed)
    print(f"The VAE keeps its training frames at {-10 * math.log10(error):.1f} dB.")
    print(f"Next: physeval train --preset wan-small --base {out} --data {data} --out FOLDER")
