"""The command and the Qt window."""
