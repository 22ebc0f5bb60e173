"""The `mvface` command."""
