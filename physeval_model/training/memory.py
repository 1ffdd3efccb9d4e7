"""The samples that training draws from: recent rollouts of the network itself, kept on its device."""

import torch
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.tokens import Tokens

MOST_BYTES_ON_CPU = 2**31


class Memory:
    """A ring, in half precision. Making a sample costs more than training on it, so each is used several times."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self._columns: list[Tensor] = []

    def add(self, tokens: Tokens, truth: Latent) -> None:
        *new, self._positions = (truth, *tokens)
        if not self._columns:
            room = torch.cuda.mem_get_info(truth.device)[0] // 3 if truth.is_cuda else MOST_BYTES_ON_CPU
            self.capacity = max(4, min(self.capacity, room // sum(2 * x.shape[1:].numel() for x in new)))
            self._columns = [x.new_empty((self.capacity, *x.shape[1:]), dtype=torch.half) for x in new]
        count = min(len(truth), self.capacity)
        rows = torch.arange(self.added, self.added + count, device=truth.device) % self.capacity
        for column, values in zip(self._columns, new, strict=True):
            column[rows] = values[:count].half()
        self.added += count

    def draw(self, count: int) -> tuple[Tokens, Latent]:
        rows = torch.randint(min(self.added, self.capacity), (count,), device=self._positions.device)
        truth, *conditions = (column[rows].float() for column in self._columns)
        return Tokens._make([*conditions, self._positions]), truth
