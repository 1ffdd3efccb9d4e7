"""Checkpoints that must never lead to a verdict, and targets that make the network run."""

import torch

from physeval_model.imagination.checkpoint import MODEL_FILE, Model, model_path, save_model
from physeval_model.imagination.config import PRESETS

DIVE = {"left_joint2": 3.0, "left_joint3": 0.0}
"""The left hand comes down to the table."""


def overflowing(folder):
    """Every weight is finite, so it loads. Its prediction is not."""
    model = Model.untrained(PRESETS["tiny"])
    model.card = model.card.model_copy(update={"steps": (1, 1)})
    save_model(model, folder, lambda name: torch.full_like(model.network.state_dict()[name], 6e4))
    return folder


def truncated(folder):
    folder.mkdir(exist_ok=True)
    (folder / MODEL_FILE).write_bytes(model_path("mini").read_bytes()[:-1])
    return folder
