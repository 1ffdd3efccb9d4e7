"""Training the learned policy to imitate a teacher in the twin, and measuring it there."""
