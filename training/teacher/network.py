"""The teacher: a vision transformer with a convolutional decoder, which predicts a heatmap for each landmark."""

from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.training.core.layers import create_conv_block
from mvface.training.core.optimizers import MuonNetwork
from mvface.training.core.precision import enable_mixed_precision
from mvface.training.geometry.shape_pca import GAP_PAIRS
from mvface.training.recipe import TeacherRecipe

VISIBLE_FLAG, LABELED_FLAG = range(2)  # a landmark is unlabeled where the head itself occludes it
_DECODER_CHANNEL_COUNT = 128
_UPSAMPLING_FACTOR = 2  # heatmap cells per backbone patch, on each axis
_DROP_PATH_RATE = 0.1
_OUTPUTS_PER_LANDMARK = 5  # heatmap logit, x and y offsets, and two flag logits
_HEATMAP_SIGMA_CELLS = 0.5
_IMPUTED_LANDMARK_WEIGHT = 0.25  # imputed labels are uncertain, but the teacher must predict a complete shape
_GAP_WEIGHT = 0.3
_FLAG_WEIGHT = 4


class _OutputMaps(NamedTuple):
    log_probabilities: Tensor  # (batch, landmarks, cells)
    positions: Tensor  # (batch, landmarks, 2, cells): each cell's estimate of the landmark
    flag_logits: Tensor  # (batch, landmarks, 2, cells)

    def compute_expectations(self) -> tuple[Tensor, Tensor]:
        """Return the positions and the flag logits, averaged over the heatmaps (soft-argmax)."""
        probabilities = self.log_probabilities.exp()[:, :, None]
        return (probabilities * self.positions).sum(dim=3), (probabilities.detach() * self.flag_logits).sum(dim=3)


class TeacherNetwork(MuonNetwork):
    """Predicts the landmarks and their flags on a crop from `extract_crop`.

    Args:
        recipe: The backbone and the crop size.
        loads_pretrained: Whether to download the backbone's weights, which raises `OSError` on failure.
    """

    cell_positions: Tensor
    gap_matrix: Tensor

    def __init__(self, recipe: TeacherRecipe, loads_pretrained: bool) -> None:
        super().__init__()
        self.crop_size_px = recipe.crop_size_px
        backbone: Any = timm.create_model(
            recipe.backbone,
            pretrained=loads_pretrained,
            img_size=recipe.crop_size_px,
            in_chans=1,
            num_classes=0,
            drop_path_rate=_DROP_PATH_RATE,
        )
        self.backbone = backbone
        block_count = len(backbone.blocks)
        self._block_indices = [block_count // 3 - 1, 2 * block_count // 3 - 1, block_count - 1]
        input_count = len(self._block_indices) * backbone.embed_dim
        self.decoder = nn.Sequential(
            create_conv_block(input_count, _UPSAMPLING_FACTOR**2 * _DECODER_CHANNEL_COUNT, 1),
            nn.PixelShuffle(_UPSAMPLING_FACTOR),
            create_conv_block(_DECODER_CHANNEL_COUNT, _DECODER_CHANNEL_COUNT, 3, padding=1),
        )
        self.head = nn.Conv2d(_DECODER_CHANNEL_COUNT, _OUTPUTS_PER_LANDMARK * LANDMARK_COUNT, 1)
        nn.init.zeros_(self.head.weight)

        self._cell_size_px = backbone.patch_embed.patch_size[0] / _UPSAMPLING_FACTOR
        coordinates = torch.arange(self._cell_size_px / 2, recipe.crop_size_px, self._cell_size_px)
        cell_positions = torch.cartesian_prod(coordinates, coordinates).flip(1).T
        self.register_buffer("cell_positions", cell_positions, persistent=False)
        upper_selector, lower_selector = torch.eye(LANDMARK_COUNT)[:, GAP_PAIRS].unbind(dim=2)
        self.register_buffer("gap_matrix", lower_selector - upper_selector, persistent=False)

    def get_adam_parameters(self) -> list[nn.Parameter]:
        return list(self.head.parameters())

    def get_pretrained_parameters(self) -> list[nn.Parameter]:
        return list(self.backbone.parameters())

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Return the landmarks of the uint8 `crops` in pixels, and their flag logits, both (batch, landmarks, 2)."""
        return self._predict_maps(crops).compute_expectations()

    def compute_loss(self, crops: Tensor, points: Tensor, flags: Tensor, has_flags: Tensor) -> Tensor:
        """Return the loss of `crops`. `points` and `flags` match `forward`; `has_flags` masks the flag loss."""
        maps = self._predict_maps(crops)
        predicted_points, flag_logits = maps.compute_expectations()
        squared_distances = (self.cell_positions - points[..., None]).square().sum(dim=2)
        target_heatmaps = (-squared_distances / (2 * (_HEATMAP_SIGMA_CELLS * self._cell_size_px) ** 2)).softmax(dim=2)
        cell_errors = ((maps.positions - points[..., None]).square().sum(dim=2) + 1e-4).sqrt()
        residuals = predicted_points - points
        heatmap_losses = (target_heatmaps * (0.5 * cell_errors - maps.log_probabilities)).sum(dim=2)
        errors = residuals.norm(dim=2) + heatmap_losses
        weights = _IMPUTED_LANDMARK_WEIGHT + (1 - _IMPUTED_LANDMARK_WEIGHT) * flags[..., LABELED_FLAG]
        gap_loss = (residuals[..., 1] @ self.gap_matrix).abs().mean()  # of the eyelids and the inner lips
        bce_loss = functional.binary_cross_entropy_with_logits(flag_logits, flags, reduction="none")
        flag_loss = (bce_loss.mean(dim=(1, 2)) * has_flags).mean()
        return (weights * errors).mean() + _GAP_WEIGHT * gap_loss + _FLAG_WEIGHT * flag_loss

    def _predict_maps(self, crops: Tensor) -> _OutputMaps:
        images = crops[:, None].float()
        std, mean = torch.std_mean(images, dim=(2, 3), keepdim=True)
        with enable_mixed_precision(images.device):
            levels = self.backbone.forward_intermediates(
                (images - mean) / (std + 2), self._block_indices, norm=True, intermediates_only=True
            )
            features = self.decoder(torch.cat(levels, dim=1))
        outputs = self.head(features.float()).reshape(len(images), LANDMARK_COUNT, _OUTPUTS_PER_LANDMARK, -1)
        heatmap_logits, offsets, flag_logits = outputs.split([1, 2, 2], dim=2)
        positions = self.cell_positions + self._cell_size_px * offsets
        return _OutputMaps(heatmap_logits.squeeze(2).log_softmax(dim=2), positions, flag_logits)
