"""The `wan-vae` codec: a Wan VAE's latents of RGB-D video, with the cameras in a mosaic."""
