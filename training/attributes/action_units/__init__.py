"""Training of the action unit classifier."""
