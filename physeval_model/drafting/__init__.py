"""Drafting a profile from a URDF and a bag."""
