"""Face detection and its scheduling."""
