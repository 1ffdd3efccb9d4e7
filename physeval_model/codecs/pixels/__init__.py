"""The `pixels` codec: plain RGB-D patches of every camera, at a low resolution."""
