"""Mouth opening, measured on the fitted shape."""

import numpy as np

from mvface.attributes.head_pose import OUTER_EYE_CORNER_DISTANCE_MM
from mvface.geometry.landmarks import LOWER_INNER_LIP, UPPER_INNER_LIP


def compute_mouth_opening(model_points: np.ndarray, mm_per_unit: float) -> float:
    """Return the gap between the inner lips, divided by the frontal distance between the outer eye corners."""
    gap_mm = (model_points.item(LOWER_INNER_LIP, 1) - model_points.item(UPPER_INNER_LIP, 1)) * mm_per_unit
    return max(gap_mm, 0.0) / OUTER_EYE_CORNER_DISTANCE_MM
