"""Platt scaling: a logistic regression from each unit's held-out logit to its label."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_PRIOR_WEIGHT = 2.0  # pulls toward the identity, which keeps a unit with few positives or none finite


def fit_calibration(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and the offset that minimize each unit's weighted cross-entropy.

    Args:
        logits: (examples, units) predictions for persons that the network did not train on.
        labels: (examples, units) 1 or 0.
        weights: (examples, units), 0 to ignore a label.
    """

    def compute_loss_and_gradient(corrections: np.ndarray) -> tuple[float, np.ndarray]:
        slope_corrections, offsets = corrections.reshape(2, -1)
        calibrated = (1 + slope_corrections) * logits + offsets
        loss = (weights * (np.logaddexp(0, calibrated) - labels * calibrated)).sum()
        residuals = weights * (expit(calibrated) - labels)
        gradient = np.r_[(residuals * logits).sum(axis=0), residuals.sum(axis=0)]
        return loss + _PRIOR_WEIGHT / 2 * corrections @ corrections, gradient + _PRIOR_WEIGHT * corrections

    corrections = minimize(compute_loss_and_gradient, np.zeros(2 * logits.shape[1]), jac=True).x.reshape(2, -1)
    return 1 + corrections[0], corrections[1]
