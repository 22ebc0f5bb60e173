"""A lightweight appearance descriptor for re-identification: shading sampled between landmarks. It is never stored."""

import math

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.geometry.landmarks import (
    BROWS,
    INNER_EYE_CORNERS,
    JAW,
    NASION,
    NOSE_BASE,
    NOSE_BRIDGE,
    NOSE_TIP,
    OUTER_EYE_CORNERS,
    OUTER_LIPS,
)
from mvface.imaging.warp import RoiPixels, warp_aligned_crop
from mvface.utils.correlation import compute_correlation
from mvface.utils.jit import jit_kernel

_CROP_FACE_WIDTH_PX = 24.0
_CROP_MARGIN_PX = np.int64(2)
_GRADIENT_NOISE_FLOOR = 0.1  # strong gradients are compressed, and those below this are not amplified
_INTENSITY, _GRADIENT, _WEIGHT = range(3)  # the rows of a descriptor

# Each sample is (start landmark, end landmark, fraction), so that it stays on the same skin as the head turns.
# Fractions above 1 extrapolate to the forehead, hair and neck.
_CHIN_LANDMARKS, _UPPER_LIP = JAW[5:12], OUTER_LIPS[:7]
_FEATURE_LANDMARKS = *NOSE_BRIDGE[1:], *NOSE_BASE, *sorted(OUTER_EYE_CORNERS + INNER_EYE_CORNERS), *_UPPER_LIP
_SAMPLES = [
    *((NOSE_TIP, end, fraction) for end in JAW for fraction in (0.3, 0.5, 0.7, 0.9)),
    *((NOSE_TIP, end, fraction) for end in (*BROWS, NASION) for fraction in (0.6, 0.8, 1, 1.25, 1.5, 1.75, 2)),
    *((NASION, end, fraction) for end in _CHIN_LANDMARKS for fraction in (1.1, 1.3)),
    *((NOSE_TIP, end, 1) for end in _FEATURE_LANDMARKS),
]
_SAMPLE_ENDPOINTS = np.array([sample[:2] for sample in _SAMPLES])
_SAMPLE_FRACTIONS = np.array([sample[2] for sample in _SAMPLES], np.float32)


def compute_descriptor(fit: Fit) -> np.ndarray:
    """Return the (3, samples) descriptor of `fit`: log intensity, its gradient along the samples, and a weight."""
    return _sample_descriptor(fit.roi.pixels, fit.params, fit.model_points, fit.point_confidence)


@jit_kernel
def _sample_descriptor(
    pixels: RoiPixels, params: np.ndarray, model_points: np.ndarray, point_confidence: np.ndarray
) -> np.ndarray:
    model_positions = np.empty((len(_SAMPLE_ENDPOINTS), 2), np.float32)
    for i in range(len(model_positions)):
        for axis in range(2):
            start, end = model_points[_SAMPLE_ENDPOINTS[i, 0], axis], model_points[_SAMPLE_ENDPOINTS[i, 1], axis]
            model_positions[i, axis] = start + _SAMPLE_FRACTIONS[i] * (end - start)
    crop, positions = warp_aligned_crop(pixels, params, model_positions, _CROP_FACE_WIDTH_PX, _CROP_MARGIN_PX)
    descriptor = np.empty((3, len(positions)), np.float32)
    for i in range(len(positions)):
        column, row = int(positions[i, 0]), int(positions[i, 1])
        x_fraction, y_fraction = positions[i, 0] - column, positions[i, 1] - row
        upper = (1 - x_fraction) * crop[row, column] + x_fraction * crop[row, column + 1]
        lower = (1 - x_fraction) * crop[row + 1, column] + x_fraction * crop[row + 1, column + 1]
        descriptor[_INTENSITY, i] = math.log(np.float32(16 + (1 - y_fraction) * upper + y_fraction * lower))
        gradient = descriptor[_INTENSITY, i] - descriptor[_INTENSITY, i - (i > 0)]
        descriptor[_GRADIENT, i] = gradient / math.sqrt(abs(gradient) + _GRADIENT_NOISE_FLOOR)
        descriptor[_WEIGHT, i] = 0.05 + point_confidence[_SAMPLE_ENDPOINTS[i, 1]]
    return descriptor


@jit_kernel
def compute_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Return the similarity of two descriptors, from -1 to 1.

    It averages two correlations: intensity is robust to head rotation, and gradients to a change of lighting.
    """
    intensity = compute_correlation(first[_INTENSITY], second[_INTENSITY], first[_WEIGHT], second[_WEIGHT], 0.0)
    gradient = compute_correlation(first[_GRADIENT], second[_GRADIENT], first[_WEIGHT], second[_WEIGHT], 0.0)
    return (intensity + gradient) / 2
