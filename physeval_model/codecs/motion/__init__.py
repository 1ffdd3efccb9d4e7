"""The `motion` codec: tokens are patches of surface, and the network says how each body moves."""
