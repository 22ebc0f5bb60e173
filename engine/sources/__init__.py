"""Frame sources: cameras, video files, streams and images."""
