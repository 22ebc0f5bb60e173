"""The regressors that the SMR paper compares: its CNN, and linear regression on histograms of oriented gradients."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.imaging.patches import PatchLayout
from mvface.training.core.layers import create_conv_block
from mvface.training.core.precision import dequantize_pixels, enable_mixed_precision

_FILTER_COUNT = 32
_DROPOUT_RATE = 0.4
_CELLS_PER_SIDE = 3
_CELL_SIZE_PX = 11
_ORIENTATION_COUNT = 8
_MAX_BIN_VALUE = 0.2
_HOG_PATCH_SIZE_PX = _CELLS_PER_SIDE * _CELL_SIZE_PX + 2  # with a 1 px border for the gradients


class SmrNetwork(nn.Module):
    """The SMR paper's CNN. `update_std` is the standard deviation of each component of the target update."""

    layout = PatchLayout(31, 31)
    update_scale: Tensor

    def __init__(self, update_std: np.ndarray) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            *create_conv_block(LANDMARK_COUNT, LANDMARK_COUNT, 3, group_count=LANDMARK_COUNT),
            *create_conv_block(LANDMARK_COUNT, _FILTER_COUNT, 3),
            *create_conv_block(_FILTER_COUNT, _FILTER_COUNT, 3),
        )
        self.head = nn.Linear(_FILTER_COUNT * (self.layout.patch_px - 6) ** 2, len(update_std))
        nn.init.zeros_(self.head.weight)
        self.register_buffer("update_scale", torch.tensor(update_std, dtype=torch.float32), persistent=False)

    def forward(self, patches: Tensor) -> Tensor:
        """Map (landmarks, faces, values) `patches` to each face's update."""
        images = patches.unflatten(2, self.layout).transpose(0, 1)  # one channel per landmark
        if not self.training:
            return self._predict_update(images)
        with enable_mixed_precision(patches.device):
            return self._predict_update(images.contiguous(memory_format=torch.channels_last))

    def _predict_update(self, images: Tensor) -> Tensor:
        features = self.convolutions(dequantize_pixels(images)).permute(0, 2, 3, 1).flatten(1)
        return self.head(_apply_dropout(features) if self.training else features) * self.update_scale


class HogRegressor(nn.Module):
    """SDM's linear map from HOG features to an update of `param_count` values."""

    layout = PatchLayout(_HOG_PATCH_SIZE_PX, _HOG_PATCH_SIZE_PX)

    def __init__(self, param_count: int) -> None:
        super().__init__()
        self.head = nn.Linear(LANDMARK_COUNT * _ORIENTATION_COUNT * _CELLS_PER_SIDE**2, param_count)

    def forward(self, patches: Tensor) -> Tensor:
        """Map (landmarks, faces, values) `patches` to each face's update."""
        return self.head(self.compute_features(patches))

    def compute_features(self, patches: Tensor) -> Tensor:
        """Return the HOG features of `patches`. Each gradient is split between the two nearest of 8 orientations."""
        images = dequantize_pixels(patches.unflatten(2, self.layout).permute(1, 2, 3, 0).contiguous())  # landmarks last
        gradient_x = images[:, 1:-1, 2:] - images[:, 1:-1, :-2]
        gradient_y = images[:, 2:, 1:-1] - images[:, :-2, 1:-1]
        right, down = gradient_x.relu(), gradient_y.relu()
        left, up = right - gradient_x, down - gradient_y

        # The diagonal bin takes the part that both components have in common, and an axial bin takes the remainder.
        right_down = _sum_cells(torch.minimum(right, down))
        right_up = _sum_cells(torch.minimum(right, up))
        left_down = _sum_cells(torch.minimum(left, down))
        left_up = _sum_cells(torch.minimum(left, up))
        axial_bins = [
            _sum_cells(right) - (right_down + right_up),
            _sum_cells(left) - (left_down + left_up),
            _sum_cells(down) - (right_down + left_down),
            _sum_cells(up) - (right_up + left_up),
        ]
        diagonal_bins = [2**0.5 * values for values in (right_down, right_up, left_down, left_up)]
        histograms = torch.cat(axial_bins + diagonal_bins, dim=1)
        clipped = functional.normalize(histograms, dim=1, eps=1.0).clamp(max=_MAX_BIN_VALUE)
        return functional.normalize(clipped, dim=1, eps=1e-3).flatten(1)


def _apply_dropout(features: Tensor) -> Tensor:
    """Use one random byte per value. On a CPU, torch's dropout spends a fifth of the training time on sampling."""
    random_words = torch.empty(features.numel() // 8, dtype=torch.int64, device=features.device).random_(-(2**63), None)
    is_kept = random_words.view(torch.uint8).view(features.shape) >= round(256 * _DROPOUT_RATE)
    return features * is_kept / (1 - _DROPOUT_RATE)


def _sum_cells(values: Tensor) -> Tensor:
    """Sum (faces, rows, columns, landmarks) `values` to (faces, cells, landmarks)."""
    row_sums = values.reshape(-1, _CELL_SIZE_PX, values[0, 0].numel()).sum(dim=1)
    return row_sums.reshape(-1, _CELL_SIZE_PX, LANDMARK_COUNT).sum(dim=1).reshape(len(values), -1, LANDMARK_COUNT)
