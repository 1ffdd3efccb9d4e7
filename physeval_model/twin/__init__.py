"""The MuJoCo twin, which stands for hardware."""
