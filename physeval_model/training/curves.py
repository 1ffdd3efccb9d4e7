"""A run's curves and sample videos: `loss.csv`, and events for TensorBoard."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import FileWriter

from physeval_model.whole_files import whole_file

LOG_FILE, EVENTS_FOLDER = "loss.csv", "tensorboard"
HEADER = "stage,step,loss\n"


class Curves:
    def __init__(self, folder: Path, steps: Sequence[int]) -> None:
        """What a killed run wrote after `steps`, its last save, is dropped: those steps will be taken again."""
        self._table = folder / LOG_FILE
        rows = self._table.read_text().splitlines(keepends=True)[1:] if self._table.exists() else []
        with whole_file(self._table) as partial:
            partial.write_text(HEADER + "".join(row for row in rows if _is_within(row, steps)))
        self._events = FileWriter(folder / EVENTS_FOLDER)
        self._events.add_event(Event(session_log=SessionLog(status=SessionLog.START)), sum(steps) + 1)

    def add(self, steps: Sequence[int], stage: int, loss: float, **others: float) -> None:
        with self._table.open("a") as file:
            file.write(f"{stage + 1},{steps[stage]},{loss:.5f}\n")
        self._add(steps, [Summary.Value(tag=k, simple_value=v) for k, v in {"loss": loss, **others}.items()])

    def add_video(self, steps: Sequence[int], frames: Sequence[UInt8[np.ndarray, "h w 3"]], period_s: float) -> None:
        """As a GIF, which is all that TensorBoard plays. Torch's own `add_video` needs MoviePy."""
        first, *rest = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
        gif = io.BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=rest, duration=round(1000 * period_s), loop=0)
        image = Summary.Image(height=first.height, width=first.width, colorspace=3, encoded_image_string=gif.getvalue())
        self._add(steps, [Summary.Value(tag="sample", image=image)])

    def _add(self, steps: Sequence[int], values: list[Any]) -> None:
        self._events.add_summary(Summary(value=values), sum(steps))
        self._events.flush()

    def close(self) -> None:
        self._events.close()


def _is_within(row: str, steps: Sequence[int]) -> bool:
    stage, _, rest = row.partition(",")
    step = rest.partition(",")[0]
    return row.endswith("\n") and stage in ("1", "2") and step.isdecimal() and int(step) <= steps[int(stage) - 1]
