"""Validation of the images and boxes that callers pass to the library."""

import math
from collections.abc import Sequence

import numpy as np

from mvface.geometry.landmarks import Box


def validate_image(image: np.ndarray) -> np.ndarray:
    """Return `image` as (height, width) grayscale, or with 3 or 4 channels. Raises TypeError or ValueError."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        actual_type = f"an array of {image.dtype}" if isinstance(image, np.ndarray) else type(image).__name__
        raise TypeError(f"image must be a NumPy array of uint8, got {actual_type}")
    if image.shape[2:] not in {(), (1,), (3,), (4,)} or image.ndim < 2 or image.size == 0:
        raise ValueError(f"image must have shape (height, width) or (height, width, 1, 3 or 4), got {image.shape}")
    return image[..., 0] if image.shape[2:] == (1,) else image


def validate_box(box: Sequence[float], image: np.ndarray) -> Box:
    """Return `box` as a tuple of floats. Raises ValueError if it is malformed, empty or outside `image`."""
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise ValueError(f"box must be four finite numbers (x0, y0, x1, y1), got {box}")
    x0, y0, x1, y1 = map(float, box)
    height, width = image.shape[:2]
    if x1 - x0 < 1 or y1 - y0 < 1:
        raise ValueError(f"box must be (x0, y0, x1, y1) in pixels, with x0 < x1 and y0 < y1, got {box}")
    if x1 < 0 or y1 < 0 or x0 >= width or y0 >= height:
        raise ValueError(f"box {box} is outside the {width}x{height} image")
    return x0, y0, x1, y1
