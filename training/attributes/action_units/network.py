"""The trainable form of `ActionUnitModel`, and the feature standardization that is folded into it."""

from typing import NamedTuple

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from mvface.attributes.action_units import DIRECTION_COUNT, ActionUnitModel
from mvface.face import ACTION_UNITS
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.training.attributes.action_units.cells import CELL_WEIGHTS
from mvface.training.datasets.action_unit_labels import UNKNOWN

_SHAPE_START = len(CELL_WEIGHTS) // 2 * DIRECTION_COUNT
_HISTOGRAMS, _SHAPE = slice(_SHAPE_START), slice(_SHAPE_START, _SHAPE_START + 2 * LANDMARK_COUNT)
_FEATURE_COUNT = _SHAPE.stop + LANDMARK_COUNT
_SHAPE_NOISE_STD = 0.006  # in face widths; whitening does not amplify the directions with less variation
_SHAPE_GAIN = 0.7
_CONFIDENCE_GAIN = 3.0


class Standardizer(NamedTuple):
    """The affine map `(features - mean) @ matrix`."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def from_features(cls, features: np.ndarray) -> Standardizer:
        """Scale the histograms of the (examples, 2, features) `features` to unit variance, and whiten the shape."""
        rows = features.reshape(-1, _FEATURE_COUNT)
        gains = np.full(_FEATURE_COUNT, _CONFIDENCE_GAIN)
        gains[_HISTOGRAMS] = 1 / np.sqrt(rows[:, _HISTOGRAMS].var(axis=0).mean())
        matrix = np.diag(gains)
        # Head rotation dominates the shape's variance, and would otherwise hide the eyelids and the lips.
        variances, directions = np.linalg.eigh(np.cov(rows[:, _SHAPE].T))
        matrix[_SHAPE, _SHAPE] = _SHAPE_GAIN * directions / np.sqrt(variances + _SHAPE_NOISE_STD**2) @ directions.T
        return cls(rows.mean(axis=0, dtype=np.float64).astype(np.float32), matrix.astype(np.float32))

    def standardize_features(self, features: np.ndarray) -> np.ndarray:
        """Apply the map to the last axis of `features`."""
        return ((features - self.mean).reshape(-1, _FEATURE_COUNT) @ self.matrix).reshape(features.shape)


class ActionUnitNetwork(nn.Module):
    """Maps (faces, 2, features) standardized features to (faces, units) logits."""

    def __init__(self, hidden_unit_count: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(_FEATURE_COUNT, hidden_unit_count)
        self.head = nn.Linear(hidden_unit_count, len(ACTION_UNITS))

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.hidden(features).relu().sum(dim=1))

    def compute_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the cross-entropy over the known `labels`."""
        is_known = (labels != UNKNOWN).float()
        return functional.binary_cross_entropy_with_logits(self(features), labels * is_known, is_known)

    def convert_to_model(self, standardizer: Standardizer, slopes: np.ndarray, offsets: np.ndarray) -> ActionUnitModel:
        """Return the engine's model, which takes raw features and whose logits are `slopes * logits + offsets`."""
        weights, biases, head_weights, head_biases = (tensor.detach().numpy() for tensor in self.parameters())
        weights = weights @ standardizer.matrix.T
        arrays = (
            *(CELL_WEIGHTS, weights, biases - weights @ standardizer.mean),
            *(slopes[:, None] * head_weights, slopes * head_biases + offsets),
        )
        return ActionUnitModel(*(np.ascontiguousarray(array, np.float32) for array in arrays))
