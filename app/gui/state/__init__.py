"""Persistent preferences and the tracking session."""
