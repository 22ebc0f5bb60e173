"""Dataset and annotation readers."""
