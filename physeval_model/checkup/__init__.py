"""Checking the install, a profile, its calibration and live topics."""
