"""Studies with their judges, statistics and reports; validation of a model; and benchmarks."""
