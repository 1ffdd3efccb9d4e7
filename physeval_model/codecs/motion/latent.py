"""What is predicted for each body: a gate that says how it moves, and an amount where the gate leaves that open.

A latent is pooled over a body's tokens. In a true latent, every gate that explains the recording is 1.
"""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.motion.patches import PATCHES

STILL, HELD, HELD_BY_OTHER, SLIDING, LOOSE = range(5)
"""A part stays; goes with the hand or the other hand; goes with the hand and slips; or moves by itself."""
FREE, STOPPED, DEFLECTED = range(3)
"""An arm or an opening follows its servo; stays as it is; or ends at some distance from what it attempted."""

PART_GATE, SLIP, DRIFT = slice(0, 5), slice(5, 11), slice(11, 17)
ARM_GATE, DEFLECTION = slice(17, 20), slice(20, 26)
FINGER_GATE, SHORTFALL = slice(26, 29), slice(29, 30)
LATENT_CHANNELS = 30

PART_UNIT = np.repeat([0.005, 0.15], 3)
ARM_UNIT = np.repeat([0.005, 0.04], 3)
FINGER_UNIT = 0.005

_AMOUNTS = (
    (PART_GATE, SLIDING, SLIP),
    (PART_GATE, LOOSE, DRIFT),
    (ARM_GATE, DEFLECTED, DEFLECTION),
    (FINGER_GATE, DEFLECTED, SHORTFALL),
)
FORGIVEN = 0.5
"""Tumbles cannot be predicted to the millimetre, and would otherwise outweigh all that can.
It grows with the true amount, or a fall would never be learned from a first guess that is far too slow."""
OFF_GATE_WEIGHT = 0.03
"""An amount is trained a little where its gate is not the true one, in case that gate is chosen all the same."""


def pooled(latent: Latent) -> Float[Tensor, "crop body latent"]:
    return latent.unflatten(1, (-1, PATCHES)).mean(dim=2)


def spread_over_tokens(bodies: Float[np.ndarray, "crop body latent"]) -> Latent:
    return torch.from_numpy(bodies.astype(np.float32)).repeat_interleave(PATCHES, dim=1)


def loss(prediction: Latent, truth: Latent) -> Float[Tensor, " crop"]:
    """Cross-entropy over the set of true gates, and L1 on the amounts, flattening past `FORGIVEN`."""
    predicted, true = pooled(prediction), truth[:, ::PATCHES]
    total = predicted.new_zeros(len(predicted))
    for gates in PART_GATE, ARM_GATE, FINGER_GATE:
        logits, allowed = predicted[..., gates], true[..., gates] > 0.5
        surprise = logits.logsumexp(dim=-1) - logits.masked_fill(~allowed, -1e4).logsumexp(dim=-1)
        total = total + (surprise * allowed.any(dim=-1)).sum(dim=1)
    for gates, gate, amount in _AMOUNTS:
        weight = true[..., gates][..., gate] + OFF_GATE_WEIGHT * true[..., gates].amax(dim=-1)
        errors = (predicted[..., amount] - true[..., amount]).abs()
        forgiven = FORGIVEN + true[..., amount].abs() / 2
        total = total + (weight * (forgiven * torch.log1p(errors / forgiven)).sum(dim=-1)).sum(dim=1)
    return total
