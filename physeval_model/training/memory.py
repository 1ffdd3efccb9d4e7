"""The samples that training draws from: recent rollouts of the network itself."""

import contextlib
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.tokens import Tokens
from physeval_model.training.team import team

MOST_BYTES_ON_CPU = 2**31
LARGE_SAMPLE_BYTES = 2**19
"""Such a sample takes far longer to train on than to send to a GPU, whose memory the network needs."""


class Stored(BaseModel):
    """What a memory is restored from."""

    format: Literal[1] = 1
    capacity: int
    spans: list[tuple[int, int]] = []
    """The first and the end of each file's samples, counted from the start of the run."""


class Memory:
    """A ring, in half precision. Making a sample costs more than training on it, so each is used several times."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self._columns: list[Tensor] = []
        self._spans: list[tuple[int, int]] = []

    def add(self, tokens: Tokens, truth: Latent) -> None:
        *new, self._positions = (truth, *tokens)
        if not self._columns:
            self._allocate(new)
        count = min(len(truth), self.capacity)
        for column, values in zip(self._columns, new, strict=True):
            column[self._rows(self.added, self.added + count)] = values[:count].to(column)
        self.added += count

    def draw(self, count: int, generator: torch.Generator) -> tuple[Tokens, Latent]:
        device = generator.device
        rows = torch.randint(min(self.added, self.capacity), (count,), generator=generator, device=device)
        truth, *conditions = (column[rows.to(column.device)].to(device).float() for column in self._columns)
        return Tokens._make([*conditions, self._positions.to(device)]), truth

    def store(self, folder: Path) -> Stored:
        """Writes only what is new. Earlier networks made these samples, so they could not be made again."""
        oldest = max(self.added - self.capacity, 0)
        self._spans = [(first, end) for first, end in self._spans if end > oldest]
        first = self._spans[-1][1] if self._spans else oldest
        if first < self.added:
            self._spans.append((first, self.added))
            rows = self._rows(first, self.added)
            tensors = [*(column[rows] for column in self._columns), self._positions]
            named = dict(zip(("truth", *Tokens._fields), tensors, strict=True))
            write_tensors(_file(folder, self._spans[-1]), named, Stored(capacity=self.capacity, spans=self._spans[-1:]))
        return Stored(capacity=self.capacity, spans=self._spans)

    @staticmethod
    def restored(folder: Path, stored: Stored) -> "Memory | None":
        """None if a file is gone."""
        if not all(_file(folder, span).exists() for span in stored.spans):
            return None
        memory = Memory(stored.capacity)
        for span in stored.spans:
            tensors, memory.added = read_tensors(_file(folder, span))[0], span[0]
            memory.add(Tokens._make(tensors[name] for name in Tokens._fields), tensors["truth"])
        memory._spans = list(stored.spans)
        return memory

    def _allocate(self, new: list[Tensor]) -> None:
        size = sum(2 * x.shape[1:].numel() for x in new)
        device = team().device if size < LARGE_SAMPLE_BYTES else torch.device("cpu")
        # Of all the GPU's memory, not of what is free, which would differ from one start to the next.
        room = torch.cuda.mem_get_info(device)[1] // 4 if device.type == "cuda" else MOST_BYTES_ON_CPU
        self.capacity = max(4, min(self.capacity, room // size))
        self._columns = [torch.empty((self.capacity, *x.shape[1:]), dtype=torch.half, device=device) for x in new]

    def _rows(self, first: int, end: int) -> Tensor:
        return torch.arange(first, end, device=self._columns[0].device) % self.capacity


def remove_unused(folder: Path, stored: Stored | None) -> None:
    used = {_file(folder, span) for span in (stored.spans if stored else ())}
    for path in set(folder.glob("[0-9]*-[0-9]*.samples*")) - used:
        path.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


def _file(folder: Path, span: tuple[int, int]) -> Path:
    return folder / f"{span[0]}-{span[1]}.samples"
