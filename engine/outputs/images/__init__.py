"""Aligned face crops and annotated images."""
