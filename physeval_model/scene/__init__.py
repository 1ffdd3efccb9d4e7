"""Reconstruction from RGB-D."""
