"""The imagined world, its sampler and its checkpoints."""
