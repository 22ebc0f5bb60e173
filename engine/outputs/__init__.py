"""Writers for CSV, JSON Lines, Parquet, summaries, crops, video, reports and opentrack."""
