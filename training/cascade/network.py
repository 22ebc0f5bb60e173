"""The network of one cascade stage, and its loss."""

import copy
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT
from mvface.training.cascade.examples import StageBatch
from mvface.training.core.optimizers import MuonNetwork
from mvface.training.core.precision import dequantize_pixels, enable_mixed_precision
from mvface.training.geometry.shape_pca import GAP_PAIRS, compute_similarity_basis

_FILTER_COUNT = 32
_FEATURES_PER_PATCH = 48
_FEATURES_PER_LANDMARK = 16
_HIDDEN_UNIT_COUNT = 256
# The errors, in face widths, at which the target confidences are 0.5.
_FACE_ERROR_THRESHOLD = 0.08
_LANDMARK_ERROR_THRESHOLD = 0.06

_PRIOR_WEIGHT = 8e-6
_GAP_WEIGHT = 0.035  # for each eyelid pair and lip pair
_MAX_CLOSED_GAP = 0.002  # in face widths; removing the annotation bias leaves joined labels slightly apart
_CROSSED_GAP_WEIGHT = 0.2  # relative to `_GAP_WEIGHT`
_CONFIDENCE_WEIGHT = 0.01


class StageNetwork(MuonNetwork):
    """Two layers shared by all patches, one per-landmark layer, then two dense layers over the whole face.

    Args:
        model: The shape model whose params the stage updates.
        update_std: The standard deviation of each component of the target update.
        width_px: The face width at which patches are sampled.
    """

    mean: Tensor
    modes: Tensor
    mode_std: Tensor
    offsets_to_update: Tensor
    update_scale: Tensor
    gap_operator: Tensor
    upper_selector: Tensor
    prior_projection: Tensor

    def __init__(self, model: ShapeModel, update_std: np.ndarray, width_px: int) -> None:
        super().__init__()
        upper_selector, lower_selector = np.eye(LANDMARK_COUNT)[:, GAP_PAIRS].transpose(2, 0, 1)
        constants = {
            "mean": model.mean,
            "modes": model.modes,
            "mode_std": model.mode_std,
            "offsets_to_update": np.linalg.pinv(np.r_[compute_similarity_basis(model.mean), model.modes]) / width_px,
            "update_scale": update_std,
            "gap_operator": lower_selector - upper_selector,
            "upper_selector": upper_selector,
            "prior_projection": _compute_prior_projection(model),
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

        feature_count = LANDMARK_COUNT * _FEATURES_PER_LANDMARK
        self.filters = nn.Linear(DEFAULT_PATCH_LAYOUT.window_px**2, _FILTER_COUNT)
        self.patch_layer = nn.Linear(DEFAULT_PATCH_LAYOUT.window_count * _FILTER_COUNT, _FEATURES_PER_PATCH, bias=False)
        self.patch_biases = nn.Parameter(torch.zeros(LANDMARK_COUNT * _FEATURES_PER_PATCH))
        self.landmark_weights = nn.Parameter(
            torch.randn(LANDMARK_COUNT, _FEATURES_PER_PATCH, _FEATURES_PER_LANDMARK) / _FEATURES_PER_PATCH**0.5
        )
        self.landmark_norm = nn.BatchNorm1d(feature_count)
        self.hidden_layer = _create_dense_block(feature_count + len(model.modes))
        self.residual_layer = _create_dense_block(_HIDDEN_UNIT_COUNT)
        self.update_head = nn.Linear(_HIDDEN_UNIT_COUNT, len(update_std))
        self.confidence_head = nn.Linear(_HIDDEN_UNIT_COUNT, 1 + LANDMARK_COUNT)
        # A skip connection from each landmark's features to its offset and confidence.
        self.local_head = nn.Parameter(torch.zeros(LANDMARK_COUNT, _FEATURES_PER_LANDMARK, 3))
        nn.init.zeros_(self.update_head.weight)
        nn.init.zeros_(self.update_head.bias)

    def get_adam_parameters(self) -> list[nn.Parameter]:
        return [*self.update_head.parameters(), *self.confidence_head.parameters(), self.local_head]

    def forward(self, patches: Tensor, params: Tensor) -> tuple[Tensor, Tensor]:
        """Return the update to `params`, and the confidence logits of the face and then of each landmark."""
        with enable_mixed_precision(params.device) if self.training else nullcontext():
            features = self.landmark_norm(self.project_patches(patches)).relu()
            hidden = self.hidden_layer(torch.cat([features, params[:, SIMILARITY_PARAM_COUNT:] / self.mode_std], dim=1))
            hidden = hidden + self.residual_layer(hidden)
        return self.apply_heads(features.float(), hidden.float())

    def project_patches(self, patches: Tensor) -> Tensor:
        """Return the (batch, features) input of `landmark_norm` for (landmarks, batch, values) `patches`."""
        batch_size = patches.shape[1]
        responses = self.filters(dequantize_pixels(patches).reshape(-1, self.filters.in_features)).relu_()
        features = self.patch_layer(responses.reshape(LANDMARK_COUNT, batch_size, -1))
        features = (features + self.patch_biases.reshape(LANDMARK_COUNT, 1, -1).to(features.dtype)).relu_()
        return torch.bmm(features, self.landmark_weights).transpose(0, 1).reshape(batch_size, -1)

    def apply_heads(self, features: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs of `forward`, given the per-landmark `features` and the whole-face `hidden` units."""
        landmark_major = features.reshape(len(features), LANDMARK_COUNT, -1).transpose(0, 1)
        local_outputs = torch.bmm(landmark_major, self.local_head).transpose(0, 1)
        update = self.update_head(hidden) * self.update_scale
        update = update + local_outputs[..., :2].reshape(-1, 2 * LANDMARK_COUNT) @ self.offsets_to_update
        return update, self.confidence_head(hidden) + functional.pad(local_outputs[..., 2], (1, 0))

    @torch.no_grad()
    def create_widened_copy(self) -> StageNetwork:
        """Return an equivalent network with shared layers twice as wide. The new units' output weights are zero."""

        def append_zeros(tensor: Tensor, dim: int) -> Tensor:
            return append_noise(tensor, dim, relative_std=0.0)

        def append_noise(tensor: Tensor, dim: int, relative_std: float = 1.0) -> Tensor:
            return torch.cat([tensor, relative_std * tensor.std() * torch.randn_like(tensor)], dim)

        widened = copy.deepcopy(self)
        patch_weight = self.patch_layer.weight.unflatten(1, (DEFAULT_PATCH_LAYOUT.window_count, -1))
        widened.filters.weight = nn.Parameter(append_noise(self.filters.weight, 0))
        widened.filters.bias = nn.Parameter(append_zeros(self.filters.bias, 0))
        widened.patch_layer.weight = nn.Parameter(append_noise(append_zeros(patch_weight, 2), 0).flatten(1))
        widened.patch_biases = nn.Parameter(append_zeros(self.patch_biases.reshape(LANDMARK_COUNT, -1), 1).flatten())
        widened.landmark_weights = nn.Parameter(append_zeros(self.landmark_weights, 1))
        return widened

    def compute_loss(self, batch: StageBatch, update: Tensor, logits: Tensor) -> Tensor:
        """Return the loss of `update` and `logits`, the outputs of `forward` for `batch`."""
        mode_weights = batch.params[:, SIMILARITY_PARAM_COUNT:] + update[:, SIMILARITY_PARAM_COUNT:]
        x, y = (self.mean + (mode_weights @ self.modes).reshape(len(update), -1, 2)).unbind(dim=2)
        cos, sin, shift_x, shift_y = update[:, :SIMILARITY_PARAM_COUNT, None].unbind(dim=1)
        predicted = torch.stack([(1 + cos) * x - sin * y + shift_x, sin * x + (1 + cos) * y + shift_y], dim=2)
        residuals = predicted - batch.target
        distances = residuals.norm(dim=2)
        mean_errors = (distances * batch.labeled).sum(dim=1) / batch.labeled.sum(dim=1).clamp(min=1)
        # Unlabeled landmarks are excluded from `mean_errors`; the shape prior keeps them near their neighbors.
        prior = _PRIOR_WEIGHT * (mode_weights @ self.prior_projection).square().sum(dim=1)
        # The logarithm keeps unrecoverable initializations from dominating the gradient.
        alignment_loss = (
            0.1 * torch.log1p(mean_errors / 0.1) + prior + self._compute_gap_loss(batch, predicted)
        ).mean()

        with torch.no_grad():
            is_face = batch.labeled.amax(dim=1)
            face_targets = is_face * torch.sigmoid((_FACE_ERROR_THRESHOLD - mean_errors) / 0.015)
            landmark_targets = batch.visible * torch.sigmoid((_LANDMARK_ERROR_THRESHOLD - distances) / 0.012)
        face_loss = functional.binary_cross_entropy_with_logits(logits[:, 0], face_targets)
        landmark_loss = functional.binary_cross_entropy_with_logits(logits[:, 1:], landmark_targets)
        return alignment_loss + _CONFIDENCE_WEIGHT * (face_loss + landmark_loss)

    def _compute_gap_loss(self, batch: StageBatch, predicted: Tensor) -> Tensor:
        """Return each face's loss on the vertical gaps between its visible eyelids and inner lips.

        These are few landmarks with small motion, so the mean error alone would leave them half open. The shape model
        joins crossed landmarks, so a negative gap on a closed pair is correct, and is penalized only to bound it.
        """
        predicted_gaps, target_gaps = predicted[..., 1] @ self.gap_operator, batch.target[..., 1] @ self.gap_operator
        errors = predicted_gaps - target_gaps
        is_crossed = (target_gaps < _MAX_CLOSED_GAP) & (errors < 0)
        weights = torch.where(is_crossed, _CROSSED_GAP_WEIGHT, 1.0) * (batch.visible @ self.upper_selector)
        return _GAP_WEIGHT * (weights * errors.abs()).sum(dim=1)


def _compute_prior_projection(model: ShapeModel) -> np.ndarray:
    """Return the matrix that whitens mode weights, and removes the components that the eyelid and lip gaps explain.

    The squared norm of the result is the Mahalanobis distance conditional on the gaps, so a wink or a yawn is free.
    """
    whitened_gaps = (model.compute_gap_gradients(*GAP_PAIRS.T) * model.mode_std).astype(np.float64)
    return (np.eye(len(model.modes)) - np.linalg.pinv(whitened_gaps) @ whitened_gaps) / model.mode_std[:, None]


def _create_dense_block(input_count: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_count, _HIDDEN_UNIT_COUNT), nn.BatchNorm1d(_HIDDEN_UNIT_COUNT), nn.ReLU())
