"""Per-face attributes that are estimated from an aligned face."""
