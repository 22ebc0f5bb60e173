"""The eye network: a convolutional network on each eye's crop, and a head that decides both eyes' states."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mvface.attributes.eye_network import (
    EYE_CROPPER,
    OUTPUT_ERROR,
    OUTPUT_GAP,
    OUTPUT_IRIS_X,
    OUTPUT_IRIS_Y,
    OUTPUT_PITCH,
    OUTPUT_YAW,
    VIEW_Y,
)
from mvface.training.core.layers import create_conv_block
from mvface.training.core.optimizers import MuonNetwork

_CONVOLUTIONS = ((16, 4, 2), (32, 3, 2), (32, 3, 1), (48, 3, 2))  # output channels, kernel size and stride
_TOTAL_STRIDE = 8
_HIDDEN_UNIT_COUNTS = (96, 64)
_NOISE_VARIANCE = 9.0  # in squared gray levels; keeps the normalization from amplifying a flat crop
_VIEW_SCALE = 3.0
_OUTPUT_SCALES = (2.0, 2.0, 2.0, 4.0, 3.0, 3.0, 15.0, 15.0, 5.0)  # the typical size of each output
_GAP_LOSS_PER_MM, _IRIS_LOSS_PER_MM, _GAZE_LOSS_PER_DEG, _ERROR_LOSS_PER_DEG = 0.2, 0.5, 0.2, 0.02
_OFFSET_SCALE_DEG, _OFFSET_LOSS_PER_SQUARED_DEG = 3.0, 0.008


class CropNetwork(MuonNetwork):
    """Measures one eye from its crop and the direction from which the head is seen.

    Each of the `subject_count` training subjects has a learned gaze offset. The angle between a person's visual and
    optical axes cannot be seen, and without the offsets the network would learn it by recognizing the person.
    """

    output_scales: Tensor

    def __init__(self, subject_count: int) -> None:
        super().__init__()
        self.convolutions, channel_count = nn.Sequential(), 1
        for output_count, kernel_size, stride in _CONVOLUTIONS:
            block = create_conv_block(channel_count, output_count, kernel_size, stride=stride, padding=1)
            self.convolutions.extend(block)
            channel_count = output_count
        height, width = EYE_CROPPER.shape
        first_count, second_count = _HIDDEN_UNIT_COUNTS
        self.first = nn.Linear(channel_count * height * width // _TOTAL_STRIDE**2, first_count)
        self.view = nn.Linear(2, first_count, bias=False)
        self.second = nn.Linear(first_count, second_count)
        self.head = nn.Linear(second_count, len(_OUTPUT_SCALES))
        self.gaze_offsets = nn.Parameter(torch.zeros(subject_count, 2))
        self.register_buffer("output_scales", torch.tensor(_OUTPUT_SCALES), persistent=False)

    def get_adam_parameters(self) -> list[nn.Parameter]:
        return [*self.view.parameters(), *self.head.parameters(), self.gaze_offsets]

    def forward(self, crops: Tensor, geometry: Tensor) -> Tensor:
        """Map `crops` of gray levels and their `geometry`, with any leading dimensions, to (eyes, outputs)."""
        pixels = functional.layer_norm(crops.float(), EYE_CROPPER.shape, eps=_NOISE_VARIANCE)
        pixels = pixels.reshape(-1, 1, *EYE_CROPPER.shape)
        view_weight = functional.pad(_VIEW_SCALE * self.view.weight, (0, geometry.shape[-1] - VIEW_Y - 1))
        view_features = functional.linear(geometry.flatten(0, -2), view_weight)
        hidden = self.second((self.first(self.convolutions(pixels).flatten(1)) + view_features).relu()).relu()
        scales = self.output_scales
        return functional.linear(hidden, scales[:, None] * self.head.weight, scales * self.head.bias)

    def compute_loss(
        self,
        crops: Tensor,
        views: Tensor,
        states: Tensor,
        gaps_mm: Tensor,
        irises_mm: Tensor,
        angles_deg: Tensor,
        subject_indices: Tensor,
    ) -> Tensor:
        """Return the mean loss of a batch with the fields of `EyeExample`."""
        outputs = self(crops, views)
        offsets_deg = _OFFSET_SCALE_DEG * functional.embedding(subject_indices.long(), self.gaze_offsets)
        gap_errors = _compute_distances(outputs[:, OUTPUT_GAP, None], gaps_mm[:, None])
        iris_errors = _compute_distances(outputs[:, OUTPUT_IRIS_X : OUTPUT_IRIS_Y + 1], irises_mm)
        gaze_errors = _compute_distances(outputs[:, OUTPUT_PITCH : OUTPUT_YAW + 1] + offsets_deg, angles_deg)
        expected_errors = torch.where(angles_deg[:, 0].isnan(), torch.nan, gaze_errors.detach())
        regression_losses = (
            _GAP_LOSS_PER_MM * gap_errors
            + _IRIS_LOSS_PER_MM * iris_errors
            + _GAZE_LOSS_PER_DEG * gaze_errors
            + _OFFSET_LOSS_PER_SQUARED_DEG * offsets_deg.square().sum(dim=1)
            + _ERROR_LOSS_PER_DEG * _compute_distances(outputs[:, OUTPUT_ERROR, None], expected_errors[:, None])
        )
        return functional.cross_entropy(outputs[:, :OUTPUT_GAP], states) + regression_losses.mean()


def _compute_distances(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the Euclidean distance between each row of `outputs` and of `targets`; 0 where the target is NaN."""
    return torch.linalg.vector_norm((outputs - targets.nan_to_num()) * targets.isfinite(), dim=1)
