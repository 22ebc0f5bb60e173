"""Landmark layout, the shape model, pose regions and rotations."""
