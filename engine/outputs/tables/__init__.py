"""Per-frame and per-person values, as CSV, JSON Lines and Parquet."""
