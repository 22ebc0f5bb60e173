"""Datasets, trainers and evaluation. Only the trainers need torch."""
