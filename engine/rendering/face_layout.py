"""The geometry of one face on a drawing surface."""

import numpy as np

from mvface.face import Face
from mvface.geometry.landmarks import compute_bounding_box, get_center_and_size
from mvface.rendering.primitives import Color
from mvface.rendering.viewport import Viewport

_BOX_MARGIN_RATIO = 0.1


class FaceLayout:
    """The position, sizes and color that all layers of one face share, in the pixels of the drawing surface.

    Attributes:
        color: The color of the contours, box and label.
        points: The (68, 2) landmarks on the drawing surface.
        is_mirrored: Whether the surface shows the image flipped horizontally.
        size_px: The longer side of the bounding box of `points`.
        box: That bounding box with a margin, as (left, top, right, bottom).
        line_width_px: The default line width.
    """

    def __init__(self, face: Face, image_size_px: tuple[int, int], viewport: Viewport | None, color: Color) -> None:
        self.face = face
        self._image_size_px = image_size_px
        self._viewport = viewport
        self.points = self.map_points(face.landmarks)
        self.is_mirrored = viewport is not None and viewport.is_mirrored
        left, top, right, bottom = box = compute_bounding_box(self.points)
        _, _, self.size_px = get_center_and_size(box)
        margin_px = _BOX_MARGIN_RATIO * self.size_px
        self.box = (left - margin_px, top - margin_px, right + margin_px, bottom + margin_px)
        self.color = color
        self.line_width_px = min(max(self.size_px / 180, 1), 4)

    def map_points(self, points: np.ndarray) -> np.ndarray:
        """Return the surface coordinates of (n, 2) `points` in the image."""
        return self._viewport.map_points(points, self._image_size_px) if self._viewport else points

    def map_directions(self, vectors: np.ndarray) -> np.ndarray:
        """Return the projections onto the surface of (..., 3) `vectors` in camera axes."""
        return vectors[..., :2] * (-1 if self.is_mirrored else 1, 1)
