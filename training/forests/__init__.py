"""Training of the MV-CLM's Hough forests."""
