"""Process setup, cancellation and job execution."""
