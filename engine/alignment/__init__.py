"""Landmark alignment: the SMR cascade and the multi-view CLM."""
