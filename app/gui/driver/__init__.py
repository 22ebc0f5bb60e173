"""The driver-monitoring view."""
