"""Distances between landmarks."""

import numpy as np

from mvface.geometry.landmarks import LOWER_INNER_LIP, OUTER_EYE_CORNERS, UPPER_INNER_LIP


def compute_interocular_distance(points: np.ndarray) -> float:
    """Return the distance between the outer eye corners of `points`, a (68, 2) or (68, 3) array."""
    right_corner, left_corner = points[OUTER_EYE_CORNERS]
    return float(np.linalg.norm(right_corner - left_corner))


def compute_lip_gap(points: np.ndarray) -> float:
    """Return the distance between the centers of the inner lips of `points`."""
    return float(np.linalg.norm(points[LOWER_INNER_LIP] - points[UPPER_INNER_LIP]))
