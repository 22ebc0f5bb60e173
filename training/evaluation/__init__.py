"""Evaluation protocols, metrics and reports for `mvface evaluate`. Imports neither torch nor SciPy."""
