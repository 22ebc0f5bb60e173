"""The point distribution model that the cascade and the CLM share.

A face is one float32 vector, `params`: a similarity transform (s cos θ, s sin θ, tx, ty) followed by the mode weights.
The model frame is scaled so that the mean face is 1 wide, so s is the face's width in pixels.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mvface.geometry.landmarks import (
    LOWER_EYELIDS,
    UPPER_EYELIDS,
    Box,
    compute_bounding_box,
    get_center_and_size,
    mirror_points,
)
from mvface.utils.jit import jit_kernel

type ShapeArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # `mean`, `modes` and `gap_pairs`

SIMILARITY_PARAM_COUNT = 4
_MIN_OPEN_GAP = 0.02  # in face widths. Labeled eyelids and lips are nearly always joined or further apart
_REGULARIZATION_STD = 0.014  # a mode with this standard deviation is halved by `regularize_params`


@dataclass(frozen=True)
class ShapeModel:
    """A linear (PCA) model of the landmarks.

    Attributes:
        mean: (landmarks, 2) mean shape, centered on the origin.
        modes: (modes, landmarks * 2) orthonormal basis, orthogonal to every similarity transform of the mean.
        mode_std: (modes,) standard deviation of each mode's weight.
        gap_pairs: (pairs, 2) indices of an upper and a lower landmark that can meet but not cross: the eyelids and the
            inner lips. Empty in format 1 and in the papers' baselines.
    """

    mean: np.ndarray
    modes: np.ndarray
    mode_std: np.ndarray
    gap_pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))

    @cached_property
    def arrays(self) -> ShapeArrays:
        """The model as a kernel's argument."""
        return self.mean, self.modes, self.gap_pairs

    def get_image_points(self, params: np.ndarray) -> np.ndarray:
        """Return the landmarks of `params` in image pixels."""
        return to_image_frame(params, self.get_model_points(params))

    def get_model_points(self, params: np.ndarray) -> np.ndarray:
        """Return the landmarks of `params` in the model frame, without the similarity transform.

        Crossed `gap_pairs` are joined at their midpoint, so any negative gap in `params` means fully closed.
        """
        return compute_model_points(self.arrays, params)

    def close_small_gaps(self, model_points: np.ndarray) -> np.ndarray:
        """Return `model_points` with each gap under `_MIN_OPEN_GAP` narrowed, to 0 from half of that.

        A regressor that is unsure whether a pair is joined predicts a gap in between, which few labels have.
        """
        return _close_small_gaps(model_points, self.gap_pairs)

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Return the params that best describe the landmarks `points`."""
        return compute_params(self.mean, self.modes, np.ascontiguousarray(points, np.float32))

    def compute_gap_gradients(self, upper: np.ndarray | list[int], lower: np.ndarray | list[int]) -> np.ndarray:
        """Return the (pairs, modes) derivatives of the vertical gaps from the `upper` to the `lower` landmarks."""
        y_modes = self.modes[:, 1::2]
        return (y_modes[:, lower] - y_modes[:, upper]).T

    def regularize_params(self, params: np.ndarray) -> np.ndarray:
        """Return `params` with each mode weight scaled by 1 / (1 + (0.014 / std)²), preserving the vertical gaps.

        This prevents drift when a stage's output is its next input: the errors accumulate in the smallest modes.
        The gaps are those of `gap_pairs`, or those of the eyelids if it is empty.
        """
        return _multiply_matrix_vector(self._regularization_matrix, params)

    @cached_property
    def _regularization_matrix(self) -> np.ndarray:
        shrinkage = np.diag(1 / (1 + (_REGULARIZATION_STD / self.mode_std) ** 2))
        if len(self.gap_pairs):
            gaps = self.compute_gap_gradients(*self.gap_pairs.T)
            directions = shrinkage @ gaps.T  # solves the same ridge problem with the gaps as equality constraints
        else:
            gaps = self.compute_gap_gradients(UPPER_EYELIDS, LOWER_EYELIDS)
            directions = self.modes[:, 1::2][:, UPPER_EYELIDS]
        # Moves along `directions` by whatever restores the gaps that the shrinkage changed.
        gap_correction = directions @ np.linalg.pinv(gaps @ directions) @ (gaps - gaps @ shrinkage)
        matrix = np.eye(SIMILARITY_PARAM_COUNT + len(self.modes), dtype=np.float32)
        matrix[SIMILARITY_PARAM_COUNT:, SIMILARITY_PARAM_COUNT:] = shrinkage + gap_correction
        return matrix

    def mirror_params(self, params: np.ndarray) -> np.ndarray:
        """Return the params of the same face in the image flipped about x = 0."""
        return _multiply_matrix_vector(self._mirror_matrix, params)

    @cached_property
    def _mirror_matrix(self) -> np.ndarray:
        matrix = np.diag(np.r_[1, -1, -1, 1, np.zeros(len(self.modes))]).astype(np.float32)
        flipped = np.array([mirror_points(mode.reshape(-1, 2)).ravel() for mode in self.modes])
        # Not BLAS, whose rounding depends on its thread count. The stages' 8-bit inputs turn any difference into a
        # whole quantization step, which the next frame starts from.
        matrix[SIMILARITY_PARAM_COUNT:, SIMILARITY_PARAM_COUNT:] = np.einsum("ik,jk->ij", self.modes, flipped)
        return matrix

    def initialize_from_box(self, box: Box, roll_rad: float = 0.0) -> np.ndarray:
        """Return the params of a mean face that fills `box`, and is then rotated clockwise about the box's center."""
        x, y, size = get_center_and_size(box)
        mean_x, mean_y, mean_size = self._mean_center_and_size
        cos, sin = size / mean_size * math.cos(roll_rad), size / mean_size * math.sin(roll_rad)
        params = np.zeros(SIMILARITY_PARAM_COUNT + len(self.modes), np.float32)
        params[:SIMILARITY_PARAM_COUNT] = cos, sin, x - cos * mean_x + sin * mean_y, y - sin * mean_x - cos * mean_y
        return params

    @cached_property
    def _mean_center_and_size(self) -> tuple[float, float, float]:
        return get_center_and_size(compute_bounding_box(self.mean))


def get_face_width_px(params: np.ndarray) -> float:
    """Return the scale of the similarity transform in `params`."""
    return math.hypot(params.item(0), params.item(1))


def align_shape(points: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split `points` into a similarity transform and a shape in the tangent space of the centered `reference`."""
    shape, target = (np.ascontiguousarray(array, np.float64).view(np.complex128) for array in (points, reference))
    center = complex(shape.sum()) / len(shape)
    scale_rotation = complex(np.vdot(target, shape - center) / np.vdot(target, target))
    similarity = np.array([scale_rotation.real, scale_rotation.imag, center.real, center.imag])
    return similarity, ((shape - center) / scale_rotation).view(np.float64)


@jit_kernel
def compute_params(mean: np.ndarray, modes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The kernel of `ShapeModel.project_points`."""
    center_x = center_y = cos = sin = squared_norm = 0.0
    for i in range(len(mean)):
        center_x, center_y = center_x + points[i, 0] / len(mean), center_y + points[i, 1] / len(mean)
    for i in range(len(mean)):
        x, y = points[i, 0] - center_x, points[i, 1] - center_y
        cos, sin = cos + mean[i, 0] * x + mean[i, 1] * y, sin + mean[i, 0] * y - mean[i, 1] * x
        squared_norm += mean[i, 0] * mean[i, 0] + mean[i, 1] * mean[i, 1]
    cos, sin = cos / squared_norm, sin / squared_norm
    residuals, inverse_area = np.empty(2 * len(mean), np.float32), 1 / (cos * cos + sin * sin)
    for i in range(len(mean)):
        x, y = (points[i, 0] - center_x) * inverse_area, (points[i, 1] - center_y) * inverse_area
        residuals[2 * i], residuals[2 * i + 1] = cos * x + sin * y - mean[i, 0], cos * y - sin * x - mean[i, 1]
    params = np.empty(SIMILARITY_PARAM_COUNT + len(modes), np.float32)
    params[0], params[1], params[2], params[3] = cos, sin, center_x, center_y
    for mode in range(len(modes)):
        weight = np.float32(0)
        for i in range(len(residuals)):
            weight += modes[mode, i] * residuals[i]
        params[SIMILARITY_PARAM_COUNT + mode] = weight
    return params


@jit_kernel
def compute_model_points(shape: ShapeArrays, params: np.ndarray) -> np.ndarray:
    """The kernel of `ShapeModel.get_model_points`."""
    mean, modes, gap_pairs = shape
    points = mean.copy()
    flat = points.reshape(-1)
    for mode in range(len(modes)):
        weight = params[SIMILARITY_PARAM_COUNT + mode]
        for i in range(len(flat)):
            flat[i] += weight * modes[mode, i]
    for pair in range(len(gap_pairs)):
        upper, lower = gap_pairs[pair, 0], gap_pairs[pair, 1]
        if points[lower, 1] < points[upper, 1]:
            for axis in range(2):
                points[upper, axis] = points[lower, axis] = (points[upper, axis] + points[lower, axis]) / 2
    return points


@jit_kernel
def _multiply_matrix_vector(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Return `matrix @ vector`. At this size, NumPy's call overhead exceeds the arithmetic."""
    product = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        total = np.float32(0)
        for column in range(len(vector)):
            total += matrix[row, column] * vector[column]
        product[row] = total
    return product


@jit_kernel
def _close_small_gaps(model_points: np.ndarray, gap_pairs: np.ndarray) -> np.ndarray:
    points = model_points.copy()
    for pair in range(len(gap_pairs)):
        upper, lower = gap_pairs[pair, 0], gap_pairs[pair, 1]
        gap = math.hypot(points[lower, 0] - points[upper, 0], points[lower, 1] - points[upper, 1])
        if 0 < gap < _MIN_OPEN_GAP:
            removed_fraction = min(_MIN_OPEN_GAP / gap - 1, 1.0)
            for axis in range(2):
                shift = removed_fraction * (points[lower, axis] - points[upper, axis]) / 2
                points[upper, axis] += shift
                points[lower, axis] -= shift
    return points


@jit_kernel
def to_image_frame(params: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply the similarity transform in `params` to (n, 2) model-frame `points`."""
    result = np.empty(points.shape, np.float32)
    for i in range(len(points)):
        result[i, 0] = params[0] * points[i, 0] - params[1] * points[i, 1] + params[2]
        result[i, 1] = params[1] * points[i, 0] + params[0] * points[i, 1] + params[3]
    return result


@jit_kernel
def compose_params(params: np.ndarray, update: np.ndarray) -> np.ndarray:
    """Apply a model-frame `update` to `params`: the similarity transforms compose, and the mode weights add.

    A zero update is the identity. An update shorter than `params` leaves the remaining modes unchanged.
    """
    result = params.copy()
    cos, sin = params[0], params[1]
    result[0] += cos * update[0] - sin * update[1]
    result[1] += sin * update[0] + cos * update[1]
    result[2] += cos * update[2] - sin * update[3]
    result[3] += sin * update[2] + cos * update[3]
    for i in range(SIMILARITY_PARAM_COUNT, len(update)):
        result[i] += update[i]
    return result


@jit_kernel
def compute_rigid_displacement(params: np.ndarray, other: np.ndarray) -> float:
    """Return roughly how far the change of similarity transform moves a jaw landmark, in face widths."""
    scale_rotation = (other[0] - params[0]) ** 2 + (other[1] - params[1]) ** 2
    translation = (other[2] - params[2]) ** 2 + (other[3] - params[3]) ** 2
    return math.sqrt((scale_rotation / 4 + translation) / (params[0] ** 2 + params[1] ** 2))


@jit_kernel
def compute_max_displacement(points: np.ndarray, others: np.ndarray) -> float:
    """Return the largest coordinate difference. A mean would miss a blink, which moves few landmarks."""
    maximum = np.float32(0)
    for i in range(len(points)):
        maximum = max(maximum, max(abs(others[i, 0] - points[i, 0]), abs(others[i, 1] - points[i, 1])))
    return float(maximum)
