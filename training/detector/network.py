"""The detector's network, and its loss."""

from contextlib import nullcontext

from torch import Tensor, nn
from torch.nn import functional

from mvface.detection.score_map import BLOCK_PX
from mvface.training.core.layers import create_conv_block
from mvface.training.core.optimizers import MuonNetwork
from mvface.training.core.precision import dequantize_pixels, enable_mixed_precision
from mvface.training.detector.crop_sampler import IGNORED_LABEL, POSITIVE_LABEL

STEM_STRIDES = (1, 2)
OUTPUT_CHANNEL_COUNT = 5
_CHANNEL_COUNT = 48


class DetectorNetwork(MuonNetwork):
    """A fully convolutional, single-scale face detector."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            create_conv_block(BLOCK_PX**2, 32, 3, stride=STEM_STRIDES[0], padding=1),
            create_conv_block(32, _CHANNEL_COUNT, 3, stride=STEM_STRIDES[1], padding=1),
        )
        self.residual_blocks = nn.ModuleList(
            create_conv_block(_CHANNEL_COUNT, _CHANNEL_COUNT, 3, padding=1) for _ in range(3)
        )
        self.head = nn.Conv2d(_CHANNEL_COUNT, OUTPUT_CHANNEL_COUNT, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[0], -4)  # the class prior, so that the first steps need not learn it

    def get_adam_parameters(self) -> list[nn.Parameter]:
        return list(self.head.parameters())

    def forward(self, images: Tensor) -> Tensor:
        """Return each cell's face logit, x and y offsets, log size and roll, for `images` from `preprocess_image`."""
        with enable_mixed_precision(images.device) if self.training else nullcontext():
            features = self.stem(dequantize_pixels(images.permute(0, 3, 1, 2)))
            for block in self.residual_blocks:
                features = features + block(features)
        return self.head(features.float())

    def compute_loss(self, images: Tensor, targets: Tensor) -> Tensor:
        """Return the focal and box regression loss of `images`, for `targets` from `compute_cell_targets`."""
        outputs = self(images)
        labels, box_targets, is_exact = targets[:, 0], targets[:, 1:-1], targets[:, -1]
        is_face = (labels == POSITIVE_LABEL).float()
        bce_loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], is_face, reduction="none")
        focal_weight = (outputs[:, 0].sigmoid() - is_face).abs()  # most cells are easy negatives
        classification_loss = (bce_loss * focal_weight * (labels != IGNORED_LABEL)).sum()
        x_errors, y_errors, size_errors, roll_errors = (outputs[:, 1:] - box_targets).abs().unbind(dim=1)
        box_loss = (x_errors + y_errors + 3 * size_errors + 1.5 * roll_errors) * (is_exact + 0.05 * is_face)
        return (classification_loss + 0.5 * box_loss.sum()) / len(outputs)
