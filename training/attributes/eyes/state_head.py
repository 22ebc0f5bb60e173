"""The state head: it combines the crop network's evidence for both eyes with the landmarks into calibrated states."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mvface.attributes.eye_network import (
    CLOSED,
    GEOMETRY_COLUMN_COUNT,
    LOG_MM_PER_PX,
    LOWER_HEIGHT,
    OPEN,
    OUTPUT_ERROR,
    OUTPUT_GAP,
    UNREADABLE,
    UPPER_HEIGHT,
    VIEW_X,
)
from mvface.training.attributes.eyes.network import CropNetwork
from mvface.training.attributes.eyes.state_examples import hide_eyes

_OUTPUT_COUNT = OUTPUT_ERROR + 1
_HIDDEN_UNIT_COUNT = 24
_STEP_COUNT, _BATCH_SIZE, _LEARNING_RATE, _WEIGHT_PENALTY = 2000, 512, 1e-2, 1e-4
_WINK_FRACTION = 0.08  # of the examples, whose other eye comes from another face
_UNREADABLE_NOISE_STD = 3.0  # on the crop's logit, which real occluders fool more often than the synthetic ones do
_CLOSED_LOGIT_BIAS = 0.35  # a missed closure is the worse error. Chosen by cross-validation on the training faces

# From readable to unreadable, whatever the crop shows: the yaw for the far and the near eye, and the pixel size.
_FAR_EYE_YAW_RANGE_DEG, _NEAR_EYE_YAW_RANGE_DEG = (45, 60), (60, 74)
_MM_PER_PX_RANGE = (2.5, 3.1)  # from 3, open eyes read closed in over 1% of the frames


class StateHead(nn.Module):
    """Replaces the state logits of the crop network. `inputs` are typical, for standardization.

    A perceptron decides whether an eye is readable. Whether it is closed has only five parameters, because the few
    faces with lowered eyelids would be memorized: a weighted sum of the crop's logit and the landmarks' gap, plus a
    bounded term from the other eye if that is readable. So two doubtful eyes decide together, and a wink stays one.
    """

    input_mean: Tensor
    input_std: Tensor
    cue_matrix: Tensor

    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        std, mean = torch.std_mean(inputs.flatten(0, 1), dim=0)
        outputs, geometry = torch.eye(len(mean)).split([_OUTPUT_COUNT, GEOMETRY_COLUMN_COUNT])
        cues = outputs[CLOSED] - outputs[OPEN], geometry[UPPER_HEIGHT] - geometry[LOWER_HEIGHT]
        self.register_buffer("cue_matrix", torch.stack(cues))
        self.register_buffer("input_mean", mean)
        self.register_buffer("input_std", std + 1e-2)
        self.hidden = nn.Linear(len(mean), _HIDDEN_UNIT_COUNT)
        self.unreadable = nn.Linear(_HIDDEN_UNIT_COUNT, 1)
        self.cue_weights = nn.Parameter(torch.tensor([[0.5, 0.3]]))
        self.cue_bias, self.closed_bias = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(1))
        self.coupling = nn.Parameter(torch.ones(1))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (faces * 2, inputs) `inputs`, the crop network's outputs and then the geometry, to state logits."""
        weight = self.hidden.weight / self.input_std
        unreadable = self.unreadable(
            functional.linear(inputs, weight, self.hidden.bias - weight @ self.input_mean).relu()
        )
        evidence = functional.linear(inputs, self.cue_weights @ self.cue_matrix, self.cue_bias)
        messages = ((evidence / 2).tanh() * (-unreadable).sigmoid()).reshape(-1, 2)
        other_eye = functional.linear(messages, self.coupling * (1 - torch.eye(2)), self.closed_bias).reshape(-1, 1)
        closed = evidence + other_eye
        return torch.cat([0 * closed, closed, unreadable + functional.softplus(closed)], dim=1)


class ExportedEyeNetwork(nn.Module):
    """`crop_network` followed by `state_head`."""

    def __init__(self, crop_network: CropNetwork, state_head: StateHead) -> None:
        super().__init__()
        self.crop_network, self.state_head = crop_network, state_head

    def forward(self, crops: Tensor, geometry: Tensor) -> Tensor:
        """Map (faces, 2, height, width) `crops` and (faces, 2, columns) `geometry` to (faces, 2, outputs)."""
        outputs = self.crop_network(crops, geometry)
        logits = self.state_head(torch.cat([outputs, geometry.flatten(0, 1)], dim=1))
        return torch.cat([logits, outputs[:, OUTPUT_GAP:]], dim=1).reshape(-1, 2, _OUTPUT_COUNT)


def train_state_head(
    crop_network: CropNetwork, crops: np.ndarray, geometry: np.ndarray, states: np.ndarray, weights: np.ndarray
) -> StateHead:
    """Fit a head to the fields of `StateExample`, sampled by `weights`. It takes seconds, so there is no checkpoint."""
    with torch.no_grad():
        batches = zip(*(torch.from_numpy(array).split(_BATCH_SIZE) for array in (crops, geometry)), strict=True)
        outputs = torch.cat([crop_network(*batch) for batch in batches]).unflatten(0, (-1, 2))
    inputs = torch.cat([outputs, torch.from_numpy(geometry)], dim=2)
    targets = torch.from_numpy(hide_eyes(states, _compute_geometric_occlusion(geometry))).float().nan_to_num()
    head = StateHead(inputs)
    optimizer = torch.optim.Adam(head.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_PENALTY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEP_COUNT)
    for indices in torch.multinomial(torch.from_numpy(weights), _STEP_COUNT * _BATCH_SIZE, True).split(_BATCH_SIZE):
        other_indices = torch.where(torch.rand(len(indices)) < _WINK_FRACTION, indices.roll(1), indices)
        pairs = torch.stack([indices, other_indices], dim=1), torch.arange(2)
        batch = inputs[pairs].flatten(0, 1)
        batch[:, UNREADABLE] += _UNREADABLE_NOISE_STD * torch.randn(len(batch))
        optimizer.zero_grad()
        functional.cross_entropy(head(batch), targets[pairs].flatten(0, 1)).backward()
        optimizer.step()
        schedule.step()
    head.closed_bias.data += _CLOSED_LOGIT_BIAS
    return head.eval()


def _compute_geometric_occlusion(geometry: np.ndarray) -> np.ndarray:
    """Return the probability that each eye is in profile or too small."""
    yaws_deg = np.degrees(np.arcsin(geometry[..., VIEW_X].clip(-1, 1)))  # positive for the near eye
    ramps = (
        (-yaws_deg, _FAR_EYE_YAW_RANGE_DEG),
        (yaws_deg, _NEAR_EYE_YAW_RANGE_DEG),
        (np.exp(geometry[..., LOG_MM_PER_PX]), _MM_PER_PX_RANGE),
    )
    return np.max([np.interp(values, value_range, (0, 1)) for values, value_range in ramps], axis=0)
