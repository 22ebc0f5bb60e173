"""Builds the shape model: Procrustes alignment, then PCA. Every shape is used with its mirror image."""

from dataclasses import replace

import numpy as np

from mvface.geometry.landmarks import LOWER_EYELIDS, LOWER_INNER_LIPS, UPPER_EYELIDS, UPPER_INNER_LIPS, mirror_points
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, align_shape

GAP_PAIRS = np.array([UPPER_EYELIDS + UPPER_INNER_LIPS, LOWER_EYELIDS + LOWER_INNER_LIPS], np.int64).T.copy()

_PROCRUSTES_ITERATIONS = 5
_MIN_MODE_STD = 1e-6  # few or very similar faces leave some modes with no variance


def compute_mean_shape(shapes: list[np.ndarray]) -> np.ndarray:
    """Return the Procrustes mean of `shapes`: centered, upright and 1 wide."""
    shapes = _add_mirrored_shapes(shapes)
    mean = np.mean([(shape - shape.mean(axis=0)) / np.ptp(shape, axis=0).max() for shape in shapes], axis=0)
    for _ in range(_PROCRUSTES_ITERATIONS):
        mean = np.mean([align_shape(shape, mean)[1] for shape in shapes], axis=0)
        mean /= np.ptp(mean[:, 0])
    return mean


def compute_similarity_basis(mean: np.ndarray) -> np.ndarray:
    """Return the (4, landmarks * 2) derivatives of `mean` with respect to the similarity parameters."""
    x, y = mean.T
    zero, one = np.zeros_like(x), np.ones_like(x)
    return np.array([np.c_[dx, dy].ravel() for dx, dy in ((x, y), (-y, x), (one, zero), (zero, one))])


def build_shape_model(shapes: list[np.ndarray], mode_count: int) -> ShapeModel:
    """Return a model of `shapes` with `mode_count` modes, whose span includes independent eyelid and lip gaps."""
    mean = compute_mean_shape(shapes)
    residuals = _compute_residuals(_add_mirrored_shapes(shapes), mean)
    gap_basis = _compute_gap_basis(mean)
    other_basis = np.linalg.svd(residuals - residuals @ gap_basis.T @ gap_basis, full_matrices=False)[2]
    model = _fit_pca(mean, residuals, np.r_[gap_basis, other_basis[: mode_count - len(gap_basis)]])
    return replace(model, gap_pairs=GAP_PAIRS)


def build_baseline_shape_model(shapes: list[np.ndarray], variance_fraction: float, min_mode_count: int) -> ShapeModel:
    """Return the papers' plain PCA model of `shapes`.

    Args:
        shapes: (68, 2) landmarks.
        variance_fraction: The fraction of the variance to retain. At 1, the model can represent any shape.
        min_mode_count: The minimum number of modes.
    """
    mean = compute_mean_shape(shapes)
    residuals = _compute_residuals(_add_mirrored_shapes(shapes), mean)
    non_rigid_basis = np.linalg.svd(compute_similarity_basis(mean))[2][SIMILARITY_PARAM_COUNT:]
    full_model = _fit_pca(mean, residuals, non_rigid_basis)
    variances = full_model.mode_std.astype(np.float64) ** 2
    mode_count = int(np.searchsorted(variances.cumsum(), variance_fraction * variances.sum())) + 1
    mode_count = max(mode_count, min_mode_count)
    return ShapeModel(full_model.mean, full_model.modes[:mode_count], full_model.mode_std[:mode_count])


def _add_mirrored_shapes(shapes: list[np.ndarray]) -> list[np.ndarray]:
    return shapes + [mirror_points(shape) for shape in shapes]


def _compute_residuals(shapes: list[np.ndarray], mean: np.ndarray) -> np.ndarray:
    return np.array([(align_shape(shape, mean)[1] - mean).ravel() for shape in shapes], np.float64)


def _fit_pca(mean: np.ndarray, residuals: np.ndarray, basis: np.ndarray) -> ShapeModel:
    """Find the principal components within the span of `basis`, whose rows are orthonormal."""
    padding = np.zeros((max(len(basis) - len(residuals), 0), len(basis)))  # so that the SVD returns every component
    _, singular_values, components = np.linalg.svd(np.r_[residuals @ basis.T, padding], full_matrices=False)
    mode_std = np.maximum(singular_values / np.sqrt(len(residuals)), _MIN_MODE_STD)
    return ShapeModel(mean.astype(np.float32), (components @ basis).astype(np.float32), mode_std.astype(np.float32))


def _compute_gap_basis(mean: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span closing each of `GAP_PAIRS` while all other landmarks stay fixed.

    An upper eyelid landmark moves alone, and the two landmarks of a lip pair move by equal amounts.
    """
    upper, lower = GAP_PAIRS.T
    shapes = np.repeat(mean[None], len(GAP_PAIRS), axis=0)
    shapes[range(len(shapes)), upper, 1] += 0.01
    shapes[range(len(shapes)), lower, 1] -= 0.01 * np.isin(lower, LOWER_INNER_LIPS)
    return np.linalg.qr(_compute_residuals(list(shapes), mean).T)[0].T
