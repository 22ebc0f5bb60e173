"""Detects abrupt changes of the whole frame, such as scene cuts."""

import numpy as np
from numba import types

from mvface.utils.correlation import compute_correlation
from mvface.utils.jit import jit_with_signature

_GRID_ROWS, _GRID_COLUMNS = 12, 16  # sparse, because every sample is a cache miss on a new frame
_WEIGHTS = np.ones(_GRID_ROWS * _GRID_COLUMNS, np.float32)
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
    """Replace `samples` by the grid on `plane`, and return 1 minus the correlation of the old and the new values."""
    (height, width), previous = plane.shape, samples.copy()
    for index in range(len(samples)):
        y = (2 * (index // _GRID_COLUMNS) + 1) * height // (2 * _GRID_ROWS)
        x = (2 * (index % _GRID_COLUMNS) + 1) * width // (2 * _GRID_COLUMNS)
        samples[index] = 0
        for i in range(_RUN_PX):
            samples[index] += plane[y, min(x + i, width - 1)] / _RUN_PX
    return 1 - compute_correlation(samples, previous, _WEIGHTS, _WEIGHTS, _NOISE_VARIANCE)
