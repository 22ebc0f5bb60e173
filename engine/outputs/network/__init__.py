"""Outputs that are sent to other programs."""
