"""Rebuilds the float detector from its exported file: the inverse of `export_detector`."""

from pathlib import Path

import torch
from torch import Tensor

from mvface.imaging.patches import PATCH_SCALE
from mvface.training.core.precision import dequantize_pixels
from mvface.training.detector.network import DetectorNetwork
from mvface.training.export.quantized_reader import QuantizedReader, load_block, remove_output_gain


@torch.no_grad()
def import_detector(network: DetectorNetwork, calibration_inputs: Tensor, path: Path) -> None:
    """Load the ONNX file `path` into `network`. `calibration_inputs` is a batch of typical inputs."""
    reader = QuantizedReader(path)
    layers = iter(reader.read_layers())
    features = dequantize_pixels(calibration_inputs.permute(0, 3, 1, 2))
    gains: Tensor | float = 1 / PATCH_SCALE  # from the network's activations to the file's integers
    for block in network.stem:
        features = load_block(block, next(layers).scale_inputs(gains), features)
        gains = remove_output_gain(list(block.children())[1])
        features /= gains[:, None, None]

    sum_scales = (scale for scale, _ in reader.get_constants("DequantizeLinear"))
    for block in network.residual_blocks:
        skip_scale, residual_scale = next(sum_scales), next(sum_scales)
        layer = next(layers).scale_inputs(gains).scale_outputs(residual_scale / (skip_scale * gains))
        features = features + load_block(block, layer, features)
        gains = gains * skip_scale

    weight, bias = reader.read_output_layer().scale_inputs(gains)
    assert network.head.bias is not None
    network.head.weight.zero_()[: len(weight), :, 0, 0] = weight  # format 1 has no roll channel
    network.head.bias.zero_()[: len(bias)] = bias
