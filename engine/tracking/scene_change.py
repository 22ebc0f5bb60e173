"""Detects abrupt changes of the whole frame, such as scene cuts."""

import math

import numpy as np
from numba import types

from mvface.utils.jit import jit_with_signature

_GRID_ROWS, _GRID_COLUMNS = 12, 16  # sparse, because every sample is a cache miss on a new frame
_RUN_PX = 4  # adjacent pixels share a cache line, so averaging them reduces noise at no cost
_NOISE_VARIANCE = 25.0  # in gray levels squared; keeps the distance between two flat frames near 0
_MIN_ABRUPT_DISTANCE = 0.2
_MIN_ABRUPT_RATIO = 2.0  # to the last distance within a scene, so that a sustained pan is not abrupt


class SceneChangeDetector:
    """Compares a sparse grid of each frame's pixels with the previous frame's."""

    def __init__(self) -> None:
        self._samples = np.zeros(_GRID_ROWS * _GRID_COLUMNS, np.float32)
        self._distance = 0.0

    def detect_abrupt_change(self, image: np.ndarray, follows_cut: bool) -> bool:
        """Return whether `image` differs abruptly from the previous frame. `follows_cut` says if that one was a cut."""
        reference_distance = 0.0 if follows_cut else self._distance
        self._distance = _get_distance_kernel()(image if image.ndim == 2 else image[..., 1], self._samples)
        return self._distance > max(_MIN_ABRUPT_DISTANCE, _MIN_ABRUPT_RATIO * reference_distance)


@jit_with_signature(types.Array(types.uint8, 2, "A", readonly=True), types.float32[::1])
def _get_distance_kernel(plane: np.ndarray, samples: np.ndarray) -> float:
    """Return 1 minus the correlation of the grid on `plane` with `samples`, and store it in `samples`."""
    height, width = plane.shape
    sum_a = sum_b = sum_aa = sum_bb = sum_ab = 0.0
    for row in range(_GRID_ROWS):
        y = (2 * row + 1) * height // (2 * _GRID_ROWS)
        for column in range(_GRID_COLUMNS):
            x = (2 * column + 1) * width // (2 * _GRID_COLUMNS)
            total = 0
            for i in range(_RUN_PX):
                total += plane[y, min(x + i, width - 1)]
            a, b = samples[row * _GRID_COLUMNS + column], total / _RUN_PX
            samples[row * _GRID_COLUMNS + column] = b
            sum_a, sum_b = sum_a + a, sum_b + b
            sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
    count = len(samples)
    variance_a = sum_aa / count - (sum_a / count) ** 2 + _NOISE_VARIANCE
    variance_b = sum_bb / count - (sum_b / count) ** 2 + _NOISE_VARIANCE
    covariance = sum_ab / count - sum_a * sum_b / count**2 + _NOISE_VARIANCE
    return 1 - covariance / math.sqrt(variance_a * variance_b)
