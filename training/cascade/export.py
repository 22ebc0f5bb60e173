"""Exports a trained stage as a quantized ONNX graph, optimized for batches of a few faces."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.training.cascade.network import StageNetwork
from mvface.training.export.quantization import fold_batch_norm, fold_block
from mvface.training.export.quantized_onnx import QuantizedGraph, QuantizedTensor

_MIN_RELATIVE_UNIT_STD = 0.003  # relative to the layer's largest standard deviation


class _Pruning(NamedTuple):
    """The units of a layer that vary with the input. After long training, more than half are constant."""

    is_kept: Tensor
    constants: Tensor  # the outputs of the pruned units, and 0 for the kept ones

    @classmethod
    def from_activations(cls, activations: Tensor) -> _Pruning:
        is_kept = activations.std(dim=0) >= _MIN_RELATIVE_UNIT_STD * activations.std(dim=0).max()
        return cls(is_kept, activations.mean(dim=0) * ~is_kept)


@torch.no_grad()
def export_stage(network: StageNetwork, calibration_inputs: dict[str, np.ndarray], path: Path) -> None:
    """Write `network` as a graph that outputs the update, and the confidences as probabilities.

    The layers that read the patches or their features are quantized. The others are small and would amplify rounding
    errors, so they stay in float32.

    Args:
        network: The trained stage.
        calibration_inputs: A batch of typical inputs, by ONNX input name.
        path: The file to write.
    """
    graph = QuantizedGraph()
    param_count = len(network.update_scale)
    features = _add_feature_layers(graph, network, torch.from_numpy(calibration_inputs["windows"]))
    feature_count = len(features.scale)
    features = features._replace(name=graph.add_node("Reshape", features.name, [-1, feature_count]))
    graph.declare_input("params", np.float32, ["faces", param_count])

    hidden_weight, hidden_bias = fold_block(network.hidden_layer)
    feature_weight, mode_weight = hidden_weight.split(feature_count, dim=1)
    param_weight = functional.pad(mode_weight / network.mode_std, (SIMILARITY_PARAM_COUNT, 0))
    residual_weight, residual_bias = fold_block(network.residual_layer)
    head_feature_weight, head_unit_weight, head_bias = _linearize_heads(network, feature_count)

    # Prune the constant units, and fold their outputs into the biases.
    calibration_params = torch.from_numpy(calibration_inputs["params"])
    activations = features.calibration_values[0, 0] @ feature_weight.T + calibration_params @ param_weight.T
    activations = (activations + hidden_bias).relu()
    hidden = _Pruning.from_activations(activations)
    residual = _Pruning.from_activations((activations @ residual_weight.T + residual_bias).relu())
    head_bias += (hidden.constants + residual.constants) @ head_unit_weight

    # The hidden layer and the heads both read the features, so they use one matrix product.
    weight = torch.cat([feature_weight[hidden.is_kept], head_feature_weight.T])
    sums = graph.add_output_layer(features, weight, torch.cat([hidden_bias[hidden.is_kept], head_bias]))
    split_sizes = [int(hidden.is_kept.sum()), len(head_bias)]
    graph.add_node("Split", sums, split_sizes, outputs=("to hidden", "to heads"), axis=1)
    sums = graph.add_node("Gemm", "params", param_weight[hidden.is_kept].T, "to hidden")
    graph.add_node("Relu", sums, outputs=("hidden",))

    weight, bias = residual_weight[residual.is_kept], residual_bias[residual.is_kept]
    sums = graph.add_node("Gemm", "hidden", weight[:, hidden.is_kept].T, bias + weight @ hidden.constants)
    units = graph.add_node("Concat", "hidden", graph.add_node("Relu", sums), axis=1)

    weight = torch.cat([head_unit_weight[hidden.is_kept], head_unit_weight[residual.is_kept]])
    heads = graph.add_node("Gemm", units, weight, "to heads")
    graph.add_node("Split", heads, [param_count, 1 + LANDMARK_COUNT], outputs=("update", "logits"), axis=1)
    graph.add_node("Sigmoid", "logits", outputs=("confidences",))
    graph.save_model(path, {"update": ["faces", param_count], "confidences": ["faces", 1 + LANDMARK_COUNT]})


def _add_feature_layers(graph: QuantizedGraph, network: StageNetwork, calibration_patches: Tensor) -> QuantizedTensor:
    """Add the layers from the patches to the concatenated per-landmark features."""
    input_shape: list[int | str] = [LANDMARK_COUNT, "faces", calibration_patches.shape[2]]
    patches = graph.add_pixel_input("windows", input_shape, calibration_patches)
    filters, patch_weight = network.filters, network.patch_layer.weight
    responses = graph.add_layer(graph.reshape_channels(patches, filters.weight.shape[1]), filters.weight, filters.bias)

    # A shared layer has one bias for all landmarks, so use the maximum and then subtract each landmark's excess.
    biases = network.patch_biases.reshape(LANDMARK_COUNT, -1)
    max_bias = biases.amax(dim=0)
    features = graph.add_layer(graph.reshape_channels(responses, patch_weight.shape[1]), patch_weight, max_bias)
    landmark_major_shape = [LANDMARK_COUNT, -1, len(patch_weight)]
    landmark_major = graph.add_node("Reshape", features.name, landmark_major_shape)
    face_major = features._replace(
        name=graph.add_node("Transpose", landmark_major, perm=[1, 0, 2]),
        calibration_values=features.calibration_values.reshape(landmark_major_shape).transpose(0, 1),
    )
    features = graph.subtract_offsets(graph.reshape_channels(face_major, biases.numel()), (max_bias - biases).flatten())
    weight, bias = fold_batch_norm(network.landmark_weights.mT.flatten(0, 1), None, network.landmark_norm)
    return graph.add_layer(features, weight, bias)


def _linearize_heads(network: StageNetwork, feature_count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the heads as one affine map: a row per feature, a row per hidden unit, and the bias.

    They are measured by applying the heads to each unit vector and to zero.
    """
    inputs = functional.pad(torch.eye(feature_count + network.update_head.in_features), (0, 0, 0, 1))
    outputs = torch.cat(network.apply_heads(inputs[:, :feature_count], inputs[:, feature_count:]), dim=1)
    bias = outputs[-1]
    return outputs[:feature_count] - bias, outputs[feature_count:-1] - bias, bias
