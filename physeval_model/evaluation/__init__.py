"""Judges, validation against the twin, and benchmarks."""
