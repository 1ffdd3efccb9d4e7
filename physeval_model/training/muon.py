"""Muon: momentum, made orthogonal. Unlike torch's, it batches the matrices of one shape, which a GPU needs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from physeval_model.training.sharding import gathered, split_like

MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of AdamW's, so that both take the same learning rate."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, state = group["params"], self.state[group["params"][0]]
            gradients = torch.stack([gathered(matrix.grad) for matrix in matrices])
            momentum = state.setdefault("momentum", torch.zeros_like(gradients)).lerp_(gradients, 1 - MOMENTUM)
            update = _orthogonal(gradients.lerp_(momentum, MOMENTUM)).contiguous()
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            updates = list(map(split_like, update, matrices))
            torch._foreach_add_(matrices, updates, alpha=-0.2 * group["lr"] * max(update.shape[1:]) ** 0.5)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton–Schulz steps, which bring every singular value near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(torch.bfloat16 if x.is_cuda else x.dtype)
    for _ in range(5):
        square = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return (x.mT if tall else x).to(matrices.dtype)
