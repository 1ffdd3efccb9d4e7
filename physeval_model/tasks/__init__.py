"""Task goals and bundled starts."""
