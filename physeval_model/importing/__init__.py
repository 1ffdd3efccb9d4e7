"""Turning recordings of real robots into episodes and starts."""
