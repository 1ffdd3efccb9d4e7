"""What the network's tokens stand for."""
