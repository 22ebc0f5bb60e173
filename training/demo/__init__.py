"""Renders the synthetic demo clips."""
