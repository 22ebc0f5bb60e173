"""Affine warping without aliasing: bilinear interpolation skips pixels at scales below about one half."""

import cv2
import numpy as np

from mvface.imaging.resize import halve_image

_HALF_TO_FULL_RESOLUTION = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])


def select_pyramid_level(image: np.ndarray, affine: np.ndarray, min_scale: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Halve `image` until the (2, 3) `affine` scales it by at least `min_scale`.

    Returns:
        The reduced image, the equivalent transform from that image, and the number of halvings.
    """
    level = 0
    while np.hypot(*affine[0, :2]) < min_scale:
        image = halve_image(image)
        affine = affine @ _HALF_TO_FULL_RESOLUTION
        level += 1
    return image, affine, level


def warp_antialiased(image: np.ndarray, affine: np.ndarray, size_px: int, min_scale: float) -> np.ndarray:
    """Warp `image` by `affine` to a square of `size_px`, from the pyramid level that `min_scale` selects."""
    image, affine, _ = select_pyramid_level(image, affine, min_scale)
    return cv2.warpAffine(image, affine, (size_px, size_px), borderMode=cv2.BORDER_REPLICATE)
