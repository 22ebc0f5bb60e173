"""Rebuilds a float stage from its exported file: the inverse of `export_stage`."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT, PATCH_SCALE
from mvface.training.cascade.network import StageNetwork
from mvface.training.export.quantized_reader import (
    Layer,
    QuantizedReader,
    calibrate_batch_norm,
    load_block,
    remove_output_gain,
)


@torch.no_grad()
def import_stage(network: StageNetwork, calibration_inputs: dict[str, np.ndarray], path: Path) -> StageNetwork:
    """Return `network`, widened if necessary, with the weights in the ONNX file `path`.

    Units that the export pruned stay inactive, so fine-tuning does not make the stage slower.

    Args:
        network: An untrained stage for the same shape model and face width.
        calibration_inputs: A batch of typical inputs, by ONNX input name.
        path: The file that `export_stage` wrote.
    """
    reader = QuantizedReader(path)
    while len(network.filters.weight) < len(reader.read_layers()[0].weight):
        network = network.create_widened_copy()
    features, gains = _load_feature_layers(network.eval(), reader, torch.from_numpy(calibration_inputs["windows"]))

    (param_weight,), (residual_weight, residual_bias), (unit_weight,) = reader.get_constants("Gemm")
    hidden_count, unit_count = param_weight.shape[1], network.update_head.in_features
    weight, bias = reader.read_output_layer().scale_inputs(gains)
    mode_weight = param_weight[SIMILARITY_PARAM_COUNT:].T * network.mode_std
    hidden_layer = Layer(torch.cat([weight[:hidden_count], mode_weight], dim=1), bias[:hidden_count])
    mode_inputs = torch.from_numpy(calibration_inputs["params"])[:, SIMILARITY_PARAM_COUNT:] / network.mode_std
    hidden_layer = _scatter_rows(hidden_layer, list(range(hidden_count)), unit_count)
    hidden = load_block(network.hidden_layer, hidden_layer, torch.cat([features, mode_inputs], dim=1))

    indices = _match_residual_units(unit_weight[:hidden_count], unit_weight[hidden_count:])
    residual_layer = Layer(functional.pad(residual_weight.T, (0, unit_count - hidden_count)), residual_bias)
    load_block(network.residual_layer, _scatter_rows(residual_layer, indices, unit_count), hidden)

    head_weight = torch.zeros(unit_count, unit_weight.shape[1])
    head_weight[:hidden_count], head_weight[indices] = unit_weight[:hidden_count], unit_weight[hidden_count:]
    _load_heads(network, Layer(head_weight.T, bias[hidden_count:]), weight[hidden_count:])
    return network


def _load_feature_layers(network: StageNetwork, reader: QuantizedReader, patches: Tensor) -> tuple[Tensor, Tensor]:
    """Return the per-landmark features of `patches`, and the gains from them to the file's integers."""
    filters, patch_layer, landmark_layer = (Layer(weight.flatten(1), bias) for weight, bias in reader.read_layers())
    filters, gains = filters.scale_inputs(1 / PATCH_SCALE).normalize_rows()
    network.filters.load_state_dict(filters._asdict())

    patch_layer, gains = patch_layer.scale_inputs(gains.repeat(DEFAULT_PATCH_LAYOUT.window_count)).normalize_rows()
    _, (negated_offsets, _, zero_point) = reader.get_constants("DequantizeLinear")
    offsets = (zero_point - negated_offsets).reshape(LANDMARK_COUNT, -1) / gains
    network.patch_layer.weight.copy_(patch_layer.weight)
    network.patch_biases.copy_((patch_layer.bias - offsets).flatten())

    normalized, gains = landmark_layer.scale_inputs(gains).normalize_rows()
    network.landmark_weights.copy_(normalized.weight.unflatten(0, (LANDMARK_COUNT, -1)).mT)
    sums = network.project_patches(patches)
    calibrate_batch_norm(network.landmark_norm, sums, gains, landmark_layer.bias)
    gains = remove_output_gain(network.landmark_norm)
    return network.landmark_norm(sums).relu(), gains


def _scatter_rows(layer: Layer, indices: list[int], output_count: int) -> Layer:
    """Return a layer of `output_count` outputs, with those of `layer` at `indices`. A ReLU disables the others."""
    weight, bias = torch.zeros(output_count, layer.weight.shape[1]), -torch.ones(output_count)
    weight[indices], bias[indices] = layer
    return Layer(weight, bias)


def _match_residual_units(hidden_rows: Tensor, residual_rows: Tensor) -> list[int]:
    """Return each residual unit's index. It is added to the hidden unit with the same head weights, or to none."""
    indices, next_free_index = [], len(hidden_rows)
    for row in residual_rows:
        matches = [index for index in (hidden_rows == row).all(dim=1).nonzero()[:, 0].tolist() if index not in indices]
        indices.append(matches[0] if matches else next_free_index)
        next_free_index += not matches
    return indices


def _load_heads(network: StageNetwork, unit_layer: Layer, feature_weight: Tensor) -> None:
    """Split the linearized heads, which read the units through `unit_layer` and the features by `feature_weight`."""
    param_count = len(network.update_scale)
    update_layer = Layer(*(tensor[:param_count] for tensor in unit_layer)).scale_outputs(1 / network.update_scale)
    network.update_head.load_state_dict(update_layer._asdict())
    network.confidence_head.load_state_dict(Layer(*(tensor[param_count:] for tensor in unit_layer))._asdict())

    by_landmark = feature_weight.unflatten(1, (LANDMARK_COUNT, -1)).transpose(0, 1)  # (landmarks, outputs, features)
    # Each output was quantized at its own scale, so the least-squares fit weights them accordingly.
    precision = 1 / feature_weight[:param_count].abs().amax(dim=1, keepdim=True).clamp(min=1e-12)
    offsets_to_update = network.offsets_to_update.unflatten(0, (LANDMARK_COUNT, 2)).mT
    offsets = torch.linalg.lstsq(precision * offsets_to_update, precision * by_landmark[:, :param_count]).solution
    network.local_head[..., :2] = offsets.mT
    network.local_head[..., 2] = by_landmark[:, param_count + 1 :].diagonal(dim1=0, dim2=1).T
