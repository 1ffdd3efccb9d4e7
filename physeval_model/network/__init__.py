"""The Wan DiT with hybrid injection."""
