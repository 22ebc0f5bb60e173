"""Pixel sampling: pyramids, aligned crops and patches."""
