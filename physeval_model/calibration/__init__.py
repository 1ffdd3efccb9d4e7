"""Finding cameras, joint offsets and the spacing of arms from pictures of the robot."""
