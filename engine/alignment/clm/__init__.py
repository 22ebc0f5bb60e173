"""The multi-view constrained local model (MV-CLM)."""
