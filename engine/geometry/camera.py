"""The pinhole camera model."""

from typing import NamedTuple

import numpy as np

from mvface.geometry.rotation import Vector3, rotate_to_camera_axes
from mvface.utils.jit import jit_allocating_helper

_DEFAULT_FOCAL_RATIO = 0.8  # of the image's longer side: the 64° field of view of a typical webcam


class CameraIntrinsics(NamedTuple):
    """Focal length and principal point, in pixels."""

    focal_px: float
    center_x: float
    center_y: float

    @classmethod
    def from_image(cls, image: np.ndarray, focal_px: float | None) -> CameraIntrinsics:
        """Return intrinsics centered on `image`. A `focal_px` of None selects a typical webcam's."""
        height, width = image.shape[:2]
        return cls(focal_px or _DEFAULT_FOCAL_RATIO * max(height, width), (width - 1) / 2, (height - 1) / 2)


@jit_allocating_helper
def rectify_points(points: np.ndarray, focal_px: float, center_x: float, center_y: float) -> tuple[np.ndarray, Vector3]:
    """Return the image `points` as the camera would see them if it turned to face them, and that line of sight.

    This removes the stretch of a face near the edge of a wide-angle image. The principal point becomes (0, 0), and
    `rotate_to_camera_axes` with the line of sight turns vectors back.
    """
    x = y = 0.0
    for i in range(len(points)):
        x, y = x + (points[i, 0] - center_x) / len(points), y + (points[i, 1] - center_y) / len(points)
    rectified = np.empty((len(points), 2), np.float32)
    for i in range(len(points)):
        ray = rotate_to_camera_axes((points[i, 0] - center_x, points[i, 1] - center_y, focal_px), (-x, -y, focal_px))
        rectified[i, 0], rectified[i, 1] = focal_px * ray[0] / ray[2], focal_px * ray[1] / ray[2]
    return rectified, (x, y, focal_px)
