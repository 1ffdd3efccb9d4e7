"""The `physeval` command."""
