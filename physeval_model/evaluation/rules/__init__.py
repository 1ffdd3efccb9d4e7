"""Hand-written grasp-and-push rules: the baseline that the network must beat."""

from physeval_model.evaluation.rules.world import RulesWorld

__all__ = ["RulesWorld"]
