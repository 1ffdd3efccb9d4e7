"""The speed of the `wan-vae` presets, with random weights, beside stock diffusers."""
