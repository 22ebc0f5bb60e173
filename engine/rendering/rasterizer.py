"""Rasterizes anti-aliased lines, disks and rings in one call. OpenCV needs a call per disk and draws small ones square.

A stroke covers every point whose distance from a line segment is between its inner and outer radius. Disks and rings
are strokes of zero length.
"""

import math

import numpy as np
from numba import types

from mvface.utils.jit import jit_with_signature

_X0, _Y0, _X1, _Y1, _OUTER_RADIUS, _INNER_RADIUS, _FIRST_VALUE = range(7)  # the columns of a stroke array
NO_HOLE = -2.0  # the inner radius of a solid stroke
_MAX_COORDINATE_PX = 1e9
_STRIDED_PLANE = types.Array(types.uint8, 2, "A")


def draw_strokes(plane: np.ndarray, strokes: np.ndarray, plane_index: int, scale: float) -> None:
    """Blend strokes into one image plane, in place.

    Args:
        plane: A (height, width) uint8 array with any strides.
        strokes: A float32 array with one row per stroke: x0, y0, x1, y1, outer radius, inner radius, and then one
            pixel value per plane.
        plane_index: Which of those pixel values to use.
        scale: The resolution of `plane` relative to the coordinates of `strokes`.
    """
    _rasterize_strokes()(plane, strokes, plane_index, scale)


@jit_with_signature(_STRIDED_PLANE, types.float32[:, ::1], types.intp, types.float64)
def _rasterize_strokes(plane: np.ndarray, strokes: np.ndarray, plane_index: int, scale: float) -> None:
    last_row, last_column = float(plane.shape[0] - 1), float(plane.shape[1] - 1)
    for i in range(len(strokes)):
        x0, y0 = (strokes[i, _X0] + 0.5) * scale - 0.5, (strokes[i, _Y0] + 0.5) * scale - 0.5
        dx, dy = (strokes[i, _X1] - strokes[i, _X0]) * scale, (strokes[i, _Y1] - strokes[i, _Y0]) * scale
        # Coverage falls to zero for a pixel whose center is half a pixel beyond an edge.
        outer_radius = strokes[i, _OUTER_RADIUS] * scale + 0.5
        inner_radius = strokes[i, _INNER_RADIUS] * scale - 0.5
        if not abs(x0) + abs(y0) + abs(dx) + abs(dy) + abs(outer_radius) < _MAX_COORDINATE_PX:  # also rejects NaN
            continue
        top, bottom = min(y0, y0 + dy) - outer_radius + 1, max(y0, y0 + dy) + outer_radius
        for row in range(int(min(max(top, 0.0), last_row)), int(max(min(bottom, last_row), -1.0)) + 1):
            t_start, t_end = 0.0, 1.0  # the parameter range in which the segment is within the radius of this row
            if dy != 0:
                t_start, t_end = (row - outer_radius - y0) / dy, (row + outer_radius - y0) / dy
            x_start, x_end = x0 + dx * min(max(t_start, 0.0), 1.0), x0 + dx * min(max(t_end, 0.0), 1.0)
            left, right = min(x_start, x_end) - outer_radius + 1, max(x_start, x_end) + outer_radius
            for column in range(int(min(max(left, 0.0), last_column)), int(max(min(right, last_column), -1.0)) + 1):
                t_nearest = min(max(((column - x0) * dx + (row - y0) * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                distance = math.sqrt((column - x0 - t_nearest * dx) ** 2 + (row - y0 - t_nearest * dy) ** 2)
                coverage = min(max(outer_radius - distance, 0.0), 1.0) * min(max(distance - inner_radius, 0.0), 1.0)
                value = float(plane[row, column])
                plane[row, column] = int(value + coverage * (strokes[i, _FIRST_VALUE + plane_index] - value) + 0.5)


def draw_mask(plane: np.ndarray, coverage: np.ndarray, left_px: int, top_px: int, value: float) -> None:
    """Blend `value` into one image plane through a mask, in place.

    Args:
        plane: A (height, width) uint8 array with any strides.
        coverage: A contiguous uint8 mask, in which 255 is opaque. It is clipped to `plane`.
        left_px: The column of `plane` at which the mask starts.
        top_px: The row of `plane` at which the mask starts.
        value: The pixel value to draw.
    """
    _blend_mask()(plane, coverage, left_px, top_px, value)


@jit_with_signature(_STRIDED_PLANE, types.uint8[:, ::1], types.intp, types.intp, types.float64)
def _blend_mask(plane: np.ndarray, coverage: np.ndarray, left_px: int, top_px: int, value: float) -> None:
    for row in range(max(top_px, 0), min(top_px + coverage.shape[0], plane.shape[0])):
        for column in range(max(left_px, 0), min(left_px + coverage.shape[1], plane.shape[1])):
            opacity, background = coverage[row - top_px, column - left_px] / 255.0, float(plane[row, column])
            plane[row, column] = int(background + opacity * (value - background) + 0.5)


def warm_up_rasterizer() -> None:
    """Compile the rasterizer kernels, or load them from the cache."""
    draw_mask(np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.uint8), 0, 0, 0.0)
    draw_strokes(np.zeros((1, 1), np.uint8), np.empty((0, 0), np.float32), 0, 1.0)
