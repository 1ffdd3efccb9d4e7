"""Telling successes from failures by their patches: kernel ridge regression on how well those that stand out match."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from scipy.optimize import minimize_scalar
from scipy.special import expit

Patches: TypeAlias = Float[torch.Tensor, "camera patch feature"]
Marks: TypeAlias = Float[torch.Tensor, "episode mark feature"]

MARKS_PER_CAMERA = 16
RIDGE = 0.1
FOLDS = 20
STEEPNESS = 1.0, 12.0


def marks(patches: Patches, usual: Patches) -> Float[torch.Tensor, "mark feature"]:
    """The patches that differ most both from what is usually there (the robot) and from their picture (the table).

    A small thing fills one patch in a hundred, and is lost in a mean or in the class token.
    """
    change = patches.float() - usual.float()
    change -= change.mean(1, keepdim=True)
    return patches.flatten(0, 1)[change.norm(dim=-1).flatten().topk(MARKS_PER_CAMERA * len(patches)).indices]


def likeness(some: Marks, others: Marks) -> Float[np.ndarray, "some other"]:
    """The mean cosine between each mark and its best match in the other episode, both ways."""
    flat, rows = others.float().flatten(0, 1), []
    for own in some:
        cosines = (flat @ own.float().T).unflatten(0, others.shape[:2])
        rows.append((cosines.amax(1).mean(1) + cosines.amax(2).mean(1)) / 2)
    return torch.stack(rows).double().numpy()


@dataclass(frozen=True, eq=False)
class Vote:
    weights: Float[np.ndarray, " example"]
    bias: float

    @staticmethod
    def fit(alike: Float[np.ndarray, "example example"], successes: Bool[np.ndarray, " example"]) -> "Vote":
        targets = np.where(successes, 1.0, -1.0)
        values, vectors = np.linalg.eigh(alike - alike.mean(0) - alike.mean(1, keepdims=True) + alike.mean())
        # Best matches do not quite make a kernel: its negative part is dropped.
        kept = values > 1e-6
        gains = 1 / (values[kept] + RIDGE * np.abs(values).mean())
        weights = vectors[:, kept] @ (gains * (targets @ vectors[:, kept]))
        return Vote(weights, float(targets.mean() - alike.mean(0) @ weights))

    def margins(self, alike: Float[np.ndarray, "episode example"]) -> Float[np.ndarray, " episode"]:
        """Positive for a success."""
        return alike @ self.weights + self.bias


def held_out_margins(alike: np.ndarray, successes: np.ndarray, groups: Int[np.ndarray, " example"]) -> np.ndarray:
    """Each example's margin, from a vote that saw none of its group. Groups are numbered from 0."""
    margins, folds = np.empty(len(successes)), groups % FOLDS
    for fold in np.unique(folds):
        out = folds == fold
        margins[out] = Vote.fit(alike[~out][:, ~out], successes[~out]).margins(alike[out][:, ~out])
    return margins


def steepness(margins: np.ndarray, successes: np.ndarray) -> float:
    """The factor that makes held-out margins the log-odds of success."""
    signed = np.where(successes, margins, -margins)
    return float(minimize_scalar(lambda factor: -np.log(expit(factor * signed)).sum(), bounds=STEEPNESS).x)
