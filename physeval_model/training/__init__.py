"""Training data, optimiser and loop."""
