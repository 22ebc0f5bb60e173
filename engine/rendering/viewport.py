"""Maps image coordinates to a drawing surface."""

from typing import NamedTuple

import numpy as np


class Viewport(NamedTuple):
    """The rectangle of a drawing surface that displays a frame, flipped horizontally if `is_mirrored`."""

    left_px: float
    top_px: float
    width_px: float
    height_px: float
    is_mirrored: bool = False

    def map_points(self, points: np.ndarray, image_size_px: tuple[int, int]) -> np.ndarray:
        """Return the surface coordinates of (n, 2) `points` in an image of `image_size_px` (width, height)."""
        fractions = (points + 0.5) / image_size_px  # the origin moves from the first pixel's center to its corner
        if self.is_mirrored:
            fractions[:, 0] = 1 - fractions[:, 0]
        return fractions * (self.width_px, self.height_px) + (self.left_px, self.top_px)
