"""Cameras and the microphone."""
