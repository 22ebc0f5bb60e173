"""The weighted Pearson correlation, for numba kernels."""

import math

import numpy as np

from mvface.utils.jit import jit_helper


@jit_helper
def compute_correlation(
    xs: np.ndarray, ys: np.ndarray, x_weights: np.ndarray, y_weights: np.ndarray, variance_floor: float
) -> float:
    """Return the correlation of `xs` and `ys`. Signals that both vary less than `variance_floor` give about 1."""
    total = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for i in range(len(xs)):
        weight, x, y = x_weights[i] * y_weights[i], xs[i], ys[i]
        total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
        sum_xx, sum_yy, sum_xy = sum_xx + weight * x * x, sum_yy + weight * y * y, sum_xy + weight * x * y
    floor = variance_floor * total
    variance_product = (sum_xx - sum_x * sum_x / total + floor) * (sum_yy - sum_y * sum_y / total + floor)
    return (sum_xy - sum_x * sum_y / total + floor) / math.sqrt(variance_product + 1e-12)
