"""Multi-face tracking and single-image fitting."""
