"""Builds a grayscale pyramid of an ROI in one pass. The cost is dominated by cache misses on the source frame."""

import numpy as np
from numba import types

from mvface.utils.intrinsics import copy_bytes, prefetch_byte
from mvface.utils.jit import jit_helper, jit_with_signature

# Left, top, columns, rows, step. Each pixel of the first level represents step x step pixels of the image.
type SamplingGrid = tuple[int, int, int, int, int]

_PADDING_PX = 32  # lets loops run to a whole number of SIMD vectors
_PREFETCH_ROW_COUNT = 6
_CACHE_LINE_BYTES = 64
_BLUE_WEIGHT, _GREEN_WEIGHT, _RED_WEIGHT, _WEIGHT_BITS = 3735, 19235, 9798, 15  # BT.601, rounded as in OpenCV
_index = np.uint64  # an unsigned index skips numba's wraparound check, which would prevent vectorization
_STRIDED_IMAGE = types.Array(types.uint8, 3, "A", readonly=True)


def build_pyramid(image: np.ndarray, grid: SamplingGrid, level_count: int, skip_rows: bool) -> np.ndarray:
    """Convert part of an image to grayscale, and halve it repeatedly.

    Args:
        image: A grayscale, BGR or BGRA uint8 image with any strides.
        grid: The first level's pixels. It must lie inside the image, and its step must be 1 or even.
        level_count: Number of levels.
        skip_rows: A first-level pixel is the mean of the central 2x2 pixels of its cell; if true, of the upper two.

    Returns:
        The levels, stacked vertically in one array with padded rows.
    """
    return _get_pyramid_kernel()(image if image.ndim == 3 else image[..., None], *grid, level_count, skip_rows)


@jit_with_signature(_STRIDED_IMAGE, *[types.intp] * 6, types.boolean)
def _get_pyramid_kernel(
    image: np.ndarray, left: int, top: int, columns: int, rows: int, step_px: int, level_count: int, skip_rows: bool
) -> np.ndarray:
    width_px = columns * step_px
    line_count = 1 if skip_rows or step_px == 1 else 2
    pyramid = np.empty((2 * rows + 1, columns + _PADDING_PX), np.uint8)  # a warp reads the extra row with zero weight
    lines = np.empty((2, width_px + 2 * _PADDING_PX), np.uint8)
    scratch = np.empty(4 * (width_px + _PADDING_PX), np.uint8)
    first, last = line_count * 0, line_count - 1  # with a literal 0, numba would compile the helpers twice
    for row in range(rows):
        for line in range(line_count):
            y = top + row * step_px + (step_px - 1) // 2 + line
            _read_gray_line(image, y, left, width_px, _PREFETCH_ROW_COUNT * step_px, lines, line, scratch)
        if step_px == 1:
            copy_bytes(pyramid, row * pyramid.shape[1], lines, 0, columns)
        elif step_px == 2:
            _halve_rows(lines, first, last, pyramid, row, columns)
        else:
            for i in range(_index(columns)):
                pyramid[row, i] = _average_2x2(lines, first, last, _index(step_px) * i + _index(step_px // 2 - 1))
    top = 0
    for _ in range(1, level_count):
        for row in range(rows // 2):
            _halve_rows(pyramid, top + 2 * row, top + 2 * row + 1, pyramid, top + rows + row, columns // 2)
        top, rows, columns = top + rows, rows // 2, columns // 2
    return pyramid


@jit_helper
def _read_gray_line(
    image: np.ndarray, y: int, left: int, count: int, rows_ahead: int, lines: np.ndarray, line: int, scratch: np.ndarray
) -> None:
    """Convert `count` pixels of row `y` into `lines[line]`, and prefetch the same columns of a later row."""
    channels = image.shape[2]
    if image.strides[1] != channels or (channels > 1 and image.strides[2] != 1):  # a rotated or flipped view
        row, green, red = _index(y), _index(min(1, channels - 1)), _index(min(2, channels - 1))
        for i in range(_index(count)):
            x = _index(left) + i
            lines[line, i] = _to_gray(image[row, x, 0], image[row, x, green], image[row, x, red])
        return
    start = y * image.strides[0] + left * channels
    for cache_line in range(count * channels // _CACHE_LINE_BYTES + 2):
        prefetch_byte(image, start + rows_ahead * image.strides[0] + cache_line * _CACHE_LINE_BYTES)
    if channels == 1:
        copy_bytes(lines, line * lines.shape[1], image, start, count)
        return
    copy_bytes(scratch, 0, image, start, channels * count)
    one, two, three, four = _index(1), _index(2), _index(3), _index(4)
    padded_count = _index(count + -count % _PADDING_PX)
    if channels == 3:  # only a constant stride vectorizes
        for i in range(padded_count):
            lines[line, i] = _to_gray(scratch[three * i], scratch[three * i + one], scratch[three * i + two])
    else:
        for i in range(padded_count):
            lines[line, i] = _to_gray(scratch[four * i], scratch[four * i + one], scratch[four * i + two])


@jit_helper
def _to_gray(blue: np.uint8, green: np.uint8, red: np.uint8) -> np.uint8:
    rounding = 1 << _WEIGHT_BITS - 1
    return np.uint8((_BLUE_WEIGHT * blue + _GREEN_WEIGHT * green + _RED_WEIGHT * red + rounding) >> _WEIGHT_BITS)


@jit_helper
def _halve_rows(source: np.ndarray, upper: int, lower: int, target: np.ndarray, row: int, columns: int) -> None:
    for i in range(_index(columns + -columns % (_PADDING_PX // 2))):
        target[row, i] = _average_2x2(source, upper, lower, _index(2) * i)


@jit_helper
def _average_2x2(pixels: np.ndarray, upper: int, lower: int, left: np.uint64) -> np.uint64:
    right, two = left + _index(1), _index(2)
    return (pixels[upper, left] + pixels[upper, right] + pixels[lower, left] + pixels[lower, right] + two) >> two
