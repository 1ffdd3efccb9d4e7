"""Starts, episodes and videos on disk."""
