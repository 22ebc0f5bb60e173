"""Ridge regression, for SDM and for the regressors from shape to depth, region and head pose."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def fit_ridge(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Fit a linear map from `inputs` to `targets`.

    Args:
        inputs: (examples, features). The first feature is a constant 1, and is not penalized.
        targets: (examples, outputs).
        penalty: The L2 penalty per example.

    Returns:
        The (features, outputs) weights.
    """
    inputs = inputs.astype(np.float64)
    return solve_ridge(inputs.T @ inputs, inputs.T @ targets, penalty)


def solve_ridge(gram: np.ndarray, cross_products: np.ndarray, penalty: float) -> np.ndarray:
    """Return the weights of `fit_ridge`, given `gram` (inputs.T @ inputs) and `cross_products` (inputs.T @ targets)."""
    example_count = gram[0, 0]
    penalties = np.r_[0, np.full(len(gram) - 1, penalty * example_count)]
    return cho_solve(cho_factor(gram + np.diag(penalties), overwrite_a=True), cross_products).astype(np.float32)
