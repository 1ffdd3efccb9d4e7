"""iMaC: the images of motion and contact."""
