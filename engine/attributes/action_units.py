"""FACS action unit probabilities, from gradient histograms at cells that follow the landmarks, and from the shape.

Each half of the face has one row of features, and the subject's left half is mirrored to look like the right. One
hidden layer encodes both rows, so the result is invariant to mirroring and the weights take half the memory.
"""

import math
from typing import NamedTuple

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.face import ACTION_UNITS
from mvface.geometry.landmarks import LANDMARK_COUNT, MIRROR_INDICES
from mvface.imaging.warp import RoiPixels, warp_aligned_crop
from mvface.utils.jit import jit_allocating_helper, jit_kernel

DIRECTION_COUNT = 8  # of a histogram: multiples of 45°, clockwise from the x axis
_CROP_FACE_WIDTH_PX = 72.0
_BLOCK_PX = 3  # gradients are summed over square blocks before the cells weight them
_CELL_RADIUS_BLOCKS = 2
_CROP_MARGIN_PX = np.int64(_BLOCK_PX * _CELL_RADIUS_BLOCKS + 2)
_GRADIENT_NOISE_FLOOR = 72.0  # of a cell's weighted sum; keeps normalization from amplifying the noise of a flat crop


class ActionUnitModel(NamedTuple):
    """A perceptron with one hidden layer. Feature standardization and calibration are folded into its weights.

    Attributes:
        cell_weights: (2 * cells, 68) maps landmarks to the cells' centers: the subject's right half, then the left.
        hidden_weights: (hidden units, features).
        hidden_biases: (hidden units,).
        output_weights: (action units, hidden units), in the order of `ACTION_UNITS`.
        output_biases: (action units,).
    """

    cell_weights: np.ndarray
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_biases: np.ndarray

    def estimate_action_units(self, fit: Fit) -> dict[int, float]:
        """Return the probability of each action unit on the face of `fit`, by the unit's number."""
        probabilities = _compute_probabilities(extract_features(fit, self.cell_weights), *self[1:])
        return dict(zip(ACTION_UNITS, probabilities.tolist(), strict=True))


def extract_features(fit: Fit, cell_weights: np.ndarray) -> np.ndarray:
    """Return the (2, features) rows of `fit`: each cell's histogram, then each landmark's x, y and confidence."""
    return _compute_features(fit.roi.pixels, fit.params, fit.model_points, fit.point_confidence, cell_weights)


@jit_allocating_helper
def _compute_cell_centers(cell_weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return `cell_weights @ points`."""
    centers = np.empty((len(cell_weights), 2), np.float32)
    for cell in range(len(centers)):
        x = y = np.float32(0)
        for i in range(LANDMARK_COUNT):
            x, y = x + cell_weights[cell, i] * points[i, 0], y + cell_weights[cell, i] * points[i, 1]
        centers[cell, 0], centers[cell, 1] = x, y
    return centers


@jit_allocating_helper
def _compute_block_histograms(crop: np.ndarray) -> np.ndarray:
    """Return (rows, columns, directions) sums. Block (0, 0) starts at pixel (1, 1), the first with a gradient."""
    row_count, column_count = (crop.shape[0] - 2) // _BLOCK_PX, (crop.shape[1] - 2) // _BLOCK_PX
    width_px = column_count * _BLOCK_PX
    histograms = np.empty((row_count, column_count, DIRECTION_COUNT), np.float32)
    column_sums = np.empty((DIRECTION_COUNT, width_px), np.float32)
    gradients = np.empty((2, _BLOCK_PX, width_px), np.float32)
    zero, diagonal = np.float32(0), np.float32(math.sqrt(2))
    for row in range(row_count):
        for line in range(_BLOCK_PX):
            y = row * _BLOCK_PX + line
            for x in range(width_px):
                gradients[0, line, x] = np.float32(crop[y + 1, x + 2]) - np.float32(crop[y + 1, x])
                gradients[1, line, x] = np.float32(crop[y + 2, x + 1]) - np.float32(crop[y, x + 1])
        # A gradient is a sum of its two nearest directions. Their coefficients need no arctangent, so this vectorizes.
        for quadrant in range(4):
            axis = quadrant % 2
            along_sign, across_sign = np.float32(1 - 2 * (quadrant // 2)), np.float32(1 - 2 * (0 < quadrant < 3))
            for x in range(width_px):
                axis_sum = diagonal_sum = zero
                for line in range(_BLOCK_PX):
                    along, across = along_sign * gradients[axis, line, x], across_sign * gradients[1 - axis, line, x]
                    axis_sum += max(along - abs(across), zero)
                    diagonal_sum += max(min(along, across), zero)
                column_sums[2 * quadrant, x], column_sums[2 * quadrant + 1, x] = axis_sum, diagonal * diagonal_sum
        for column in range(column_count):
            for direction in range(DIRECTION_COUNT):
                total = zero
                for offset in range(_BLOCK_PX):
                    total += column_sums[direction, np.uint32(column * _BLOCK_PX + offset)]
                histograms[row, column, direction] = total
    return histograms


@jit_allocating_helper
def _compute_cell_histograms(blocks: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return (cells, directions) sums of `blocks`, under a triangular window at each of `centers`."""
    histograms = np.zeros((len(centers), DIRECTION_COUNT), np.float32)
    radius, first_center_px = np.float32(_CELL_RADIUS_BLOCKS), (1 + _BLOCK_PX) / 2
    for cell in range(len(centers)):
        x = np.float32((centers[cell, 0] - first_center_px) / _BLOCK_PX)
        y = np.float32((centers[cell, 1] - first_center_px) / _BLOCK_PX)
        left, top = int(x) + 1 - _CELL_RADIUS_BLOCKS, int(y) + 1 - _CELL_RADIUS_BLOCKS
        for row in range(top, min(top + 2 * _CELL_RADIUS_BLOCKS, blocks.shape[0])):
            row_weight = (radius - abs(np.float32(row) - y)) / radius**2
            for column in range(left, min(left + 2 * _CELL_RADIUS_BLOCKS, blocks.shape[1])):
                weight = row_weight * (radius - abs(np.float32(column) - x))
                for direction in range(DIRECTION_COUNT):
                    histograms[cell, direction] += weight * blocks[np.uint32(row), np.uint32(column), direction]
    return histograms


@jit_kernel
def _compute_features(
    pixels: RoiPixels,
    params: np.ndarray,
    model_points: np.ndarray,
    point_confidence: np.ndarray,
    cell_weights: np.ndarray,
) -> np.ndarray:
    model_centers = _compute_cell_centers(cell_weights, model_points)
    crop, centers = warp_aligned_crop(pixels, params, model_centers, _CROP_FACE_WIDTH_PX, _CROP_MARGIN_PX)
    histograms = _compute_cell_histograms(_compute_block_histograms(crop), centers)
    cell_count = len(centers) // 2
    shape_start = cell_count * DIRECTION_COUNT
    totals, face_total = np.zeros(len(centers), np.float32), np.float32(0)
    for cell in range(len(centers)):
        for direction in range(DIRECTION_COUNT):
            totals[cell] += histograms[cell, direction]
        face_total += totals[cell]
    # Including the face's mean in the normalizer preserves the difference between smooth skin and a wrinkle.
    base_normalizer = np.float32(face_total / len(centers) + _GRADIENT_NOISE_FLOOR)
    features = np.empty((2, shape_start + 3 * LANDMARK_COUNT), np.float32)
    for half in range(2):
        for cell in range(cell_count):
            source_cell = half * cell_count + cell
            gain = np.float32(1) / (totals[source_cell] + base_normalizer)
            for direction in range(DIRECTION_COUNT):
                source_direction = (DIRECTION_COUNT // 2 - direction) % DIRECTION_COUNT if half else direction
                features[half, cell * DIRECTION_COUNT + direction] = gain * histograms[source_cell, source_direction]
        for i in range(shape_start):
            features[half, i] = math.sqrt(abs(features[half, i]))
        for i in range(LANDMARK_COUNT):
            source = MIRROR_INDICES[i] if half else i
            features[half, shape_start + 2 * i] = (1 - 2 * half) * model_points[source, 0]
            features[half, shape_start + 2 * i + 1] = model_points[source, 1]
            features[half, shape_start + 2 * LANDMARK_COUNT + i] = point_confidence[source]
    return features


@jit_kernel
def _compute_probabilities(
    features: np.ndarray,
    hidden_weights: np.ndarray,
    hidden_biases: np.ndarray,
    output_weights: np.ndarray,
    output_biases: np.ndarray,
) -> np.ndarray:
    activations = np.empty(len(hidden_weights), np.float32)
    for unit in range(len(activations)):
        right = left = hidden_biases[unit]
        for i in range(features.shape[1]):
            right += hidden_weights[unit, i] * features[0, i]
            left += hidden_weights[unit, i] * features[1, i]
        activations[unit] = max(right, np.float32(0)) + max(left, np.float32(0))
    probabilities = np.empty(len(output_weights), np.float32)
    for output in range(len(probabilities)):
        logit = output_biases[output]
        for unit in range(len(activations)):
            logit += output_weights[output, unit] * activations[unit]
        probabilities[output] = 1 / (1 + math.exp(-logit))
    return probabilities
