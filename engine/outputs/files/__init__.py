"""Validating, naming, staging and committing output files."""
