"""Replaying recordings in the imagined world, to say how far a model can be trusted on that robot and table."""
