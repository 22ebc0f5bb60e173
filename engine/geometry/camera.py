"""The pinhole camera model."""

from typing import NamedTuple

import numpy as np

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
