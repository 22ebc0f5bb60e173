"""Haar-like features: the difference between the means of two equal boxes, normalized by the local contrast.

The box means of a whole crop are computed once from its integral image, so a feature costs two lookups.
"""

import math

import numpy as np

from mvface.utils.jit import jit_allocating_helper, jit_helper

BOX_SIZES_PX = ((1, 1), (3, 3), (5, 1), (1, 5), (5, 5))  # width, height; odd, so that each has a center pixel
FEATURE_RADIUS_PX = 7  # maximum offset of a box's center from the sampled pixel
BORDER_PX = FEATURE_RADIUS_PX + 2  # pixels nearer than this to the crop's edge cannot be sampled
THRESHOLD_STEP = 0.125  # thresholds are quantized to this many standard deviations
_NOISE_VARIANCE = 6.0
_SIMD_WIDTH_PX = 16  # rows of means are padded to a multiple of this; the padding is never sampled


@jit_helper
def get_plane_size_px(width_px: int, search_radius_px: int) -> int:
    """Return the side of the box-mean planes. It is the same for every crop, so a feature is two constant offsets."""
    return int(1.5 * width_px) + 2 * (search_radius_px + BORDER_PX)


@jit_helper
def get_plane_offset(x: int, y: int, plane: int, size_px: int) -> int:
    """Return the flat index of pixel (`x`, `y`) in `plane`. Rows are interleaved, so that offsets fit in int16."""
    return (y * len(BOX_SIZES_PX) + plane) * size_px + x


@jit_allocating_helper
def compute_box_planes(crop: np.ndarray, size_px: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the flat planes of box means of `crop`, and the integral images of its values and of their squares."""
    rows, columns = min(crop.shape[0], size_px), min(crop.shape[1], size_px)
    sums, squares = np.empty((size_px + 1, size_px + 1), np.int32), np.empty((size_px + 1, size_px + 1), np.int32)
    for x in range(columns + 1):
        sums[0, x] = squares[0, x] = 0
    for y in range(rows):
        sums[y + 1, 0] = squares[y + 1, 0] = row_sum = row_squares = np.int64(0)
        for x in range(columns):
            value = np.int64(crop[y, x])
            row_sum += value
            row_squares += value * value
            sums[y + 1, x + 1] = sums[y, x + 1] + row_sum
            squares[y + 1, x + 1] = squares[y, x + 1] + row_squares
    planes = np.empty(size_px * len(BOX_SIZES_PX) * size_px, np.uint8)
    for plane in range(len(BOX_SIZES_PX)):
        width, height = BOX_SIZES_PX[plane]
        inverse_area = np.float32(1 / (width * height))
        for y in range(rows - height + 1):
            # An unsigned index skips numba's wraparound check, which would prevent vectorization.
            start, dx = np.uint64(get_plane_offset(width // 2, y + height // 2, plane, size_px)), np.uint64(width)
            for x in range(np.uint64(min(columns + -columns % _SIMD_WIDTH_PX, size_px - width + 1))):
                total = np.int32(sums[y + height, x + dx] - sums[y + height, x] - sums[y, x + dx] + sums[y, x])
                planes[start + x] = np.int32(np.float32(total) * inverse_area + np.float32(0.5))
    return planes, sums, squares


@jit_helper
def locate_sample(
    sums: np.ndarray, squares: np.ndarray, crop_shape: tuple[int, ...], x: float, y: float
) -> tuple[int, int, float]:
    """Return the column and row of the valid pixel nearest (`x`, `y`), and the threshold step there in gray levels."""
    size_px = len(sums) - 1
    column = max(min(int(x + 0.5), min(crop_shape[1], size_px) - 1 - BORDER_PX), BORDER_PX)
    row = max(min(int(y + 0.5), min(crop_shape[0], size_px) - 1 - BORDER_PX), BORDER_PX)
    left, right = column - FEATURE_RADIUS_PX, column + FEATURE_RADIUS_PX + 1
    top, bottom = row - FEATURE_RADIUS_PX, row + FEATURE_RADIUS_PX + 1
    inverse_area = 1 / (2 * FEATURE_RADIUS_PX + 1) ** 2
    mean = (sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]) * inverse_area
    # The integral of squares may overflow, which cancels modulo 2³² in a window this small.
    energy = np.uint32(squares[bottom, right] - squares[bottom, left] - squares[top, right] + squares[top, left])
    return column, row, THRESHOLD_STEP * math.sqrt(np.float32(energy * inverse_area - mean * mean + _NOISE_VARIANCE))
