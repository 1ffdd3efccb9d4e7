"""A small visuomotor policy, learned by imitation in the twin."""

from physeval_model.policies.learned.checkpoint import CHECKPOINTS, checkpoint_path
from physeval_model.policies.learned.policy import load_policy

__all__ = ["CHECKPOINTS", "checkpoint_path", "load_policy"]
