"""Batch processing: `mvface track --out-dir`."""
