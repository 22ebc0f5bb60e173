"""Damped, weighted least-squares fit of the shape model to landmarks with anisotropic uncertainty."""

import math

import numpy as np

from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.utils.jit import jit_allocating_helper, jit_helper


@jit_allocating_helper
def compute_jacobian(
    model_points: np.ndarray, modes: np.ndarray, mode_count: int, landmark_indices: np.ndarray
) -> np.ndarray:
    """Return the (parameters, 2, landmarks) derivative of the selected landmarks' x and y with respect to an update."""
    jacobian = np.empty((SIMILARITY_PARAM_COUNT + mode_count, 2, len(landmark_indices)), np.float32)
    for point in range(len(landmark_indices)):
        landmark = landmark_indices[point]
        x, y = model_points[landmark, 0], model_points[landmark, 1]
        jacobian[0, 0, point], jacobian[0, 1, point] = x, y
        jacobian[1, 0, point], jacobian[1, 1, point] = -y, x
        jacobian[2, 0, point] = jacobian[3, 1, point] = 1
        jacobian[2, 1, point] = jacobian[3, 0, point] = 0
        for mode in range(mode_count):
            for axis in range(2):
                jacobian[SIMILARITY_PARAM_COUNT + mode, axis, point] = modes[mode, 2 * landmark + axis]
    return jacobian


@jit_allocating_helper
def solve_update(jacobian: np.ndarray, offsets: np.ndarray, precisions: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """Solve (JᵀPJ + diag(damping)) update = JᵀP offsets.

    Args:
        jacobian: The result of `compute_jacobian`.
        offsets: (landmarks, 2) target displacements in the model frame.
        precisions: (landmarks, 3) precision matrices as xx, xy and yy.
        damping: (parameters,) Tikhonov weights.
    """
    param_count, point_count = len(jacobian), len(offsets)
    normal_matrix, update = np.empty((param_count, param_count), np.float32), np.empty(param_count, np.float32)
    weighted = np.empty((2, point_count), np.float32)
    for i in range(param_count):
        rhs = np.float32(0)
        for point in range(point_count):
            x, y = jacobian[i, 0, point], jacobian[i, 1, point]
            weighted[0, point] = precisions[point, 0] * x + precisions[point, 1] * y
            weighted[1, point] = precisions[point, 1] * x + precisions[point, 2] * y
            rhs += weighted[0, point] * offsets[point, 0] + weighted[1, point] * offsets[point, 1]
        for j in range(i + 1):
            total = np.float32(0)
            for point in range(point_count):
                total += weighted[0, point] * jacobian[j, 0, point] + weighted[1, point] * jacobian[j, 1, point]
            normal_matrix[i, j] = total
        normal_matrix[i, i] += damping[i]
        update[i] = rhs
    _solve_cholesky_in_place(normal_matrix, update)
    return update


@jit_helper
def _solve_cholesky_in_place(lower: np.ndarray, vector: np.ndarray) -> None:
    """Written out, because numba's np.linalg would make SciPy a dependency."""
    for i in range(len(vector)):
        for j in range(i + 1):
            residual = lower[i, j]
            for k in range(j):
                residual -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(residual) if i == j else residual / lower[j, j]
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(len(vector) - 1, -1, -1):
        for k in range(i + 1, len(vector)):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]


@jit_helper
def clamp_mahalanobis_distance(params: np.ndarray, update: np.ndarray, mode_std: np.ndarray, limit: float) -> None:
    """Modify `update` in place so that the updated mode weights' squared Mahalanobis distance is at most `limit`."""
    distance = 0.0
    for i in range(SIMILARITY_PARAM_COUNT, len(update)):
        distance += ((params[i] + update[i]) / mode_std[i - SIMILARITY_PARAM_COUNT]) ** 2
    if distance > limit:
        for i in range(SIMILARITY_PARAM_COUNT, len(update)):
            update[i] = (params[i] + update[i]) * math.sqrt(limit / distance) - params[i]
