"""Annotated video, with its audio."""
