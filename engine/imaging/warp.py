"""Warps an aligned crop from a face's grayscale pyramid. The call overhead of OpenCV's warp exceeds this run time."""

import math

import numpy as np

from mvface.utils.intrinsics import copy_bytes
from mvface.utils.jit import jit_helper, jit_nogil

# The pyramid; the image x and y of its first pixel; its step in image pixels; its rows and columns; and the flip sign,
# which is -1 if the image is mirrored about x = 0 and 1 otherwise. A plain tuple, which numba unboxes fastest.
type RoiPixels = tuple[np.ndarray, float, float, int, int, int, int]

PYRAMID_LEVEL_COUNT = 4
_MAX_WARP_STEP_PX = 1.7  # bilinear sampling aliases at a larger step
_MAX_CROP_RADIUS_RATIO = 1.5  # in face widths; bounds the work for any shape estimate
_MAX_COORDINATE_PX = 1e5
_SIMD_WIDTH_PX = 8


@jit_nogil
def warp_aligned_crop(
    pixels: RoiPixels, params: np.ndarray, model_points: np.ndarray, width_px: float, margin_px: int | np.int64
) -> tuple[np.ndarray, np.ndarray]:
    """Warp a face upright. `FaceRoi.warp_crop` documents the arguments and the result.

    A kernel passes a constant `margin_px` as `np.int64`, because numba would compile this again for each literal.
    """
    points = np.empty(model_points.shape, np.float32)
    left, columns = _compute_crop_extent(model_points, np.int64(0), width_px, int(margin_px), points)
    top, rows = _compute_crop_extent(model_points, np.int64(1), width_px, int(margin_px), points)
    columns += -columns % _SIMD_WIDTH_PX
    pyramid, x0, y0, step_px, level_rows, level_columns, flip_sign = pixels
    cos, sin, first_row = params[0] / width_px, params[1] / width_px, 0
    for _ in range(1, PYRAMID_LEVEL_COUNT):
        if cos * cos + sin * sin > (_MAX_WARP_STEP_PX * step_px) ** 2 and level_rows > 1 and level_columns > 1:
            x0, y0, step_px, first_row = x0 + step_px / 2, y0 + step_px / 2, 2 * step_px, first_row + level_rows
            level_rows, level_columns = level_rows // 2, level_columns // 2
    x0 = (flip_sign * (cos * left - sin * top + params[2]) - x0) / step_px
    y0 = (sin * left + cos * top + params[3] - y0) / step_px
    cos, sin = cos / step_px, sin / step_px
    if not abs(cos) + abs(sin) + abs(x0) + abs(y0) < _MAX_COORDINATE_PX:  # also true for NaN
        cos = sin = x0 = y0 = 0.0

    # Each row takes three loops, so that the first and the last vectorize and the second contains only loads.
    f32, i32, stride = np.float32, np.int32, pyramid.shape[1]
    crop, fractions = np.empty((rows, columns), np.uint8), np.empty((2, columns), np.float32)
    offsets = np.empty(columns, np.int32)
    neighbors = np.empty(columns, np.int32)  # each sample's four source pixels, packed
    for row in range(rows):
        row_x, row_y = f32(x0 - flip_sign * sin * row), f32(y0 + cos * row)
        for i in range(columns):
            x = min(max(row_x + f32(flip_sign * cos) * f32(i32(i)), f32(0)), f32(level_columns - 1))
            y = min(max(row_y + f32(sin) * f32(i32(i)), f32(0)), f32(level_rows - 1))
            fractions[0, i], fractions[1, i] = x - f32(i32(x)), y - f32(i32(y))
            offsets[i] = (i32(y) + first_row) * stride + i32(x)
        for i in range(columns):
            offset = offsets[i]
            copy_bytes(neighbors, 4 * i, pyramid, offset, 2)
            copy_bytes(neighbors, 4 * i + 2, pyramid, offset + stride, 2)
        for i in range(columns):
            upper, lower = f32(i32(neighbors[i] & 255)), f32(i32(neighbors[i] >> 16 & 255))
            upper += fractions[0, i] * (f32(i32(neighbors[i] >> 8 & 255)) - upper)
            lower += fractions[0, i] * (f32(i32(neighbors[i] >> 24 & 255)) - lower)
            crop[row, i] = i32(upper + fractions[1, i] * (lower - upper) + f32(0.5))
    return crop, points


@jit_helper
def _compute_crop_extent(
    model_points: np.ndarray, axis: np.int64, width_px: float, margin_px: int, out: np.ndarray
) -> tuple[int, int]:
    """Return the crop's start (relative to the face center) and length along `axis`. `out` gets the coordinates."""
    low = high = 0.0
    for i in range(len(out)):
        out[i, axis] = value = (
            width_px * model_points[i, axis] if abs(model_points[i, axis]) < _MAX_CROP_RADIUS_RATIO else 0
        )
        low, high = value if value < low else low, value if value > high else high
    start = math.floor(low) - margin_px
    for i in range(len(out)):
        out[i, axis] -= start
    return start, int(high - start) + margin_px + 2
