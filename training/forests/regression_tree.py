"""Grows one regression tree on quantized features."""

import numpy as np

from mvface.alignment.clm.hough_forest import LEAF_UNITS_PER_PX, MAX_LEAF_WEIGHT
from mvface.utils.jit import jit_helper, jit_kernel

MAX_THRESHOLD = 16  # features are quantized to -16..16 threshold steps
_BAGGING_FRACTION = 0.7
_CANDIDATE_FEATURE_COUNT = 48
_MAX_SPLIT_SAMPLES = 6000  # a split is chosen on a subsample of at most this size
_MIN_LEAF_SAMPLES = 8
_NO_SPLIT_THRESHOLD = np.iinfo(np.int16).max  # sends every sample left
_HALF_WEIGHT_VARIANCE_PX2 = 4.0
_MIN_VARIANCE_PX2 = 0.25
_MOMENT_COUNT = 6  # the sums of 1, x, y, xx, xy and yy


@jit_kernel
def grow_tree(
    values: np.ndarray, displacements: np.ndarray, depth: int, is_baseline: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Grow a complete binary tree whose splits minimize the variance of the displacements.

    Args:
        values: (features, samples) quantized feature values.
        displacements: (samples, 2) regression targets, in pixels.
        depth: The number of split levels.
        is_baseline: Follow the paper: splits minimize entropy, and every leaf has the full weight.
        rng: For bagging and feature selection.

    Returns:
        Each node's feature index and threshold, and each leaf's vote (x, y, weight).
    """
    node_count = 2**depth - 1
    splits = np.zeros((node_count, 2), np.int16)
    leaves = np.zeros((node_count + 1, 3), np.int8)
    samples_by_node = [np.flatnonzero(rng.random(len(displacements)) < _BAGGING_FRACTION)]
    for node in range(node_count):
        samples = samples_by_node[node]
        split_samples = samples[:: len(samples) // _MAX_SPLIT_SAMPLES + 1].copy()
        feature, threshold = _find_best_split(values, displacements[split_samples], split_samples, is_baseline, rng)
        splits[node, 0], splits[node, 1] = feature, threshold
        goes_right = values[feature][samples] > threshold
        samples_by_node.append(samples[~goes_right])
        samples_by_node.append(samples[goes_right])
    for leaf in range(len(leaves)):
        leaf_displacements = displacements[samples_by_node[node_count + leaf]]
        if len(leaf_displacements):
            x, y = leaf_displacements[:, 0], leaf_displacements[:, 1]
            variance = 0.0 if is_baseline else x.var() + y.var()
            leaves[leaf, 0] = round(x.mean() * LEAF_UNITS_PER_PX)
            leaves[leaf, 1] = round(y.mean() * LEAF_UNITS_PER_PX)
            leaves[leaf, 2] = round(MAX_LEAF_WEIGHT / (1 + variance / _HALF_WEIGHT_VARIANCE_PX2))
    return splits, leaves


@jit_kernel
def _find_best_split(
    values: np.ndarray, displacements: np.ndarray, samples: np.ndarray, use_entropy: bool, rng: np.random.Generator
) -> tuple[int, int]:
    """Return the feature index and threshold of the lowest cost, from a histogram of moments for each candidate."""
    moments = np.empty((len(samples), _MOMENT_COUNT), np.float32)
    for i in range(len(samples)):
        x, y = displacements[i, 0], displacements[i, 1]
        moments[i] = np.float32(1), x, y, x * x, x * y, y * y
    total = moments.sum(axis=0)
    best_split, min_cost = (0, _NO_SPLIT_THRESHOLD), np.inf
    bins = np.zeros((2 * MAX_THRESHOLD + 1, _MOMENT_COUNT), np.float32)
    candidate_count = _CANDIDATE_FEATURE_COUNT if len(samples) >= 2 * _MIN_LEAF_SAMPLES else 0
    for feature in rng.integers(0, len(values), candidate_count):
        for i in range(len(samples)):
            sample_bin = np.uint64(values[feature, np.uint64(samples[i])] + MAX_THRESHOLD)
            for moment in range(_MOMENT_COUNT):
                bins[sample_bin, moment] += moments[i, moment]
        n = x = y = xx = xy = yy = 0.0  # the left child's moments
        for index in range(len(bins)):
            if bins[index, 0]:
                n, x, y = n + bins[index, 0], x + bins[index, 1], y + bins[index, 2]
                xx, xy, yy = xx + bins[index, 3], xy + bins[index, 4], yy + bins[index, 5]
                for moment in range(_MOMENT_COUNT):
                    bins[index, moment] = 0
                if _MIN_LEAF_SAMPLES <= n <= total[0] - _MIN_LEAF_SAMPLES:
                    right = total[0] - n, total[1] - x, total[2] - y, total[3] - xx, total[4] - xy, total[5] - yy
                    cost = _compute_cost((n, x, y, xx, xy, yy), use_entropy) + _compute_cost(right, use_entropy)
                    if cost < min_cost:
                        best_split, min_cost = (feature, index - MAX_THRESHOLD), cost
    return best_split


@jit_helper
def _compute_cost(moments: tuple[float, float, float, float, float, float], use_entropy: bool) -> float:
    """Return a child's sample count times its variance, or times its Gaussian entropy."""
    count, x, y, xx, xy, yy = moments
    xx, xy, yy = (xx - x * x / count) / count, (xy - x * y / count) / count, (yy - y * y / count) / count
    xx, yy = xx + _MIN_VARIANCE_PX2, yy + _MIN_VARIANCE_PX2
    return count * (np.log(np.float32(xx * yy - xy * xy)) if use_entropy else xx + yy)
