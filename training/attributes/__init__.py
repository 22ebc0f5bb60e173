"""Trainers for the per-face attributes."""
