"""The benchmark's figures."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from physeval_model.evaluation.statistics.wording import table


class Part(BaseModel):
    ours: float
    stock: float


class Speed(BaseModel):
    frames_per_s: float
    """Each frame has every camera's view."""
    speedup: float
    first_reset_s: float
    """With compiling."""
    ms: dict[str, Part]


class TrainingStep(BaseModel):
    stage: int
    batch: int
    lora_rank: int
    seconds: float
    peak_gb: float | None
    """The most that torch held of a GPU's memory."""


class Report(BaseModel):
    format: Literal[1] = 1
    note: str = "Speed only: the weights are random."
    preset: str
    device: str
    views: int
    frames: int
    tokens: int
    sampling_steps: int
    tflop: dict[str, Part] | None = None
    chunk: Speed | None = None
    training: list[TrainingStep] | None = None

    def __str__(self) -> str:
        blocks = [
            f"{self.preset} on {self.device}. {self.note}\nA chunk is {self.frames} frames of {self.views} views, "
            f"{self.tokens} tokens and {self.sampling_steps} sampling steps."
        ]
        if self.tflop:
            blocks.append(_parts("TFLOP", self.tflop, ".3g"))
        if chunk := self.chunk:
            blocks.append(
                f"{_parts('ms', chunk.ms, '.1f')}\n{chunk.frames_per_s:.1f} frames/s, {chunk.speedup:.2f}× eager stock "
                f"diffusers. The first reset took {chunk.first_reset_s:.1f} s."
            )
        if self.training:
            blocks.append("\n".join(map(_step, self.training)))
        return "\n\n".join(blocks)


def _parts(unit: str, parts: Mapping[str, Part], form: str) -> str:
    rows = ([name, f"{p.ours:{form}}", f"{p.stock:{form}}", f"{p.stock / p.ours:.2f}×"] for name, p in parts.items())
    return table([[unit, "Ours", "Stock", "Ratio"], *rows])


def _step(step: TrainingStep) -> str:
    lora = f" with LoRA of rank {step.lora_rank}" if step.lora_rank else ""
    memory = "" if step.peak_gb is None else f" and {step.peak_gb:.1f} GB"
    return f"A training step of stage {step.stage}, on {step.batch} samples{lora}: {step.seconds:.2f} s{memory}."
