"""Cuts an upright, square crop of a face from an image."""

import math
from numbers import Integral

import numpy as np
from PIL import Image

from mvface.face import Face
from mvface.geometry.shape_model import align_shape
from mvface.imaging.validation import validate_image
from mvface.model_bundle import load_models

_FACE_WIDTH_RATIO = 0.62  # of the crop's side; the forehead, the ears and an open mouth's chin fit
_CENTER_Y = -0.08  # in face widths from the landmarks' centroid, which is below the head's center
_MAX_SIZE_PX = 4096
_MAX_WARP_STEP_PX = 1.25  # the warp aliases at a larger step, so the source is resized first


def align_face(image: np.ndarray, face: Face, size_px: int = 224) -> np.ndarray:
    """Return a square crop in which `face` is upright, centered and of a standard size. Yaw and pitch remain.

    Args:
        image: The grayscale, BGR or BGRA uint8 array in which `face` was found. It is not modified.
        face: The face.
        size_px: The crop's side.

    Returns:
        A uint8 array of shape (size_px, size_px) for a grayscale image, otherwise (size_px, size_px, 3) in BGR. What
        lies outside `image` is black.

    Raises:
        TypeError: `image` is not a uint8 array, or `face` is not a `Face`.
        ValueError: The shape of `image` is invalid, or `size_px` is not an integer from 1 to 4096.
    """
    image = validate_image(image)
    if not isinstance(face, Face):
        raise TypeError(f"face must be one Face, got {type(face).__name__}")
    if not isinstance(size_px, Integral) or not 1 <= size_px <= _MAX_SIZE_PX:
        raise ValueError(f"size_px must be an integer from 1 to {_MAX_SIZE_PX}, got {size_px!r}")
    transform = _compute_crop_transform(face.landmarks, size_px)
    step_px = math.hypot(*transform[0, :2])

    # Only the crop's bounding box is converted, so the cost does not depend on the image's size.
    corners = transform @ [[0, size_px, 0, size_px], [0, 0, size_px, size_px], [1, 1, 1, 1]]
    bounds = np.array([corners.min(axis=1) - 2 * step_px - 2, corners.max(axis=1) + 2 * step_px + 3])
    (left, top), (right, bottom) = np.clip(bounds, 0, image.shape[1::-1]).astype(int)
    pixels = image[top:bottom, left:right] if image.ndim == 2 else image[top:bottom, left:right, :3]
    if not pixels.size:
        return np.zeros((size_px, size_px, *pixels.shape[2:]), np.uint8)
    region = Image.fromarray(np.ascontiguousarray(pixels))  # Pillow treats the channels alike, so BGR stays BGR
    transform[:, 2] -= left, top
    if step_px > _MAX_WARP_STEP_PX:
        width_px, height_px = (math.ceil(side_px / step_px) for side_px in region.size)
        transform *= [[width_px / region.width], [height_px / region.height]]
        region = region.resize((width_px, height_px), Image.Resampling.HAMMING, reducing_gap=2)
    crop = region.transform(
        (size_px, size_px), Image.Transform.AFFINE, transform.ravel().tolist(), Image.Resampling.BILINEAR
    )
    return np.array(crop)


def _compute_crop_transform(landmarks: np.ndarray, size_px: int) -> np.ndarray:
    """Return the (2, 3) map from the crop to the image, in Pillow's coordinates: pixel centers are at half-integers."""
    similarity, _ = align_shape(landmarks, load_models().shape.mean)
    cos, sin, x, y = map(float, similarity)
    rotation = np.array([[cos, -sin], [sin, cos]])
    top_left = rotation @ (np.array([0, _CENTER_Y]) - 0.5 / _FACE_WIDTH_RATIO) + (x + 0.5, y + 0.5)
    return np.c_[rotation / (_FACE_WIDTH_RATIO * size_px), top_left]
