"""Cameras, meshes, the rasteriser and distance fields."""
