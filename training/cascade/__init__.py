"""Training of the SMR cascade."""
