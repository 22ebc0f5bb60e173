"""Reads the weights of a `QuantizedGraph` back into float layers, so that exported models can be fine-tuned."""

from pathlib import Path
from typing import NamedTuple, cast

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

# Muon's steps have a fixed size, so a learning rate assumes the weight magnitude at which training settles.
TRAINED_WEIGHT_RMS = 0.2


class Layer(NamedTuple):
    """An affine map with a (outputs, inputs, ...) `weight` and an (outputs,) `bias`."""

    weight: Tensor
    bias: Tensor

    def scale_inputs(self, gains: Tensor | float) -> Layer:
        """Return the equivalent layer for inputs that are divided by `gains`, a scalar or one for each input."""
        return Layer((self.weight.transpose(1, -1) * gains).transpose(1, -1), self.bias)

    def scale_outputs(self, gains: Tensor | float) -> Layer:
        """Return the layer whose outputs are multiplied by `gains`, a scalar or one for each output."""
        return Layer((self.weight.transpose(0, -1) * gains).transpose(0, -1), self.bias * gains)

    def normalize_rows(self) -> tuple[Layer, Tensor]:
        """Return the layer with rows of `TRAINED_WEIGHT_RMS`, and the gains that restore its outputs."""
        rms = self.weight.flatten(1).square().mean(dim=1).sqrt()
        gains = torch.where(rms > 0, rms / TRAINED_WEIGHT_RMS, 1)
        return self.scale_outputs(1 / gains), gains


class QuantizedReader:
    """The constants of the ONNX file `path`. Layers map integer activations to integer activations, unrounded."""

    def __init__(self, path: Path) -> None:
        self._graph = onnx.load(path).graph
        self._constants = {
            tensor.name: torch.tensor(numpy_helper.to_array(tensor), dtype=torch.float32)
            for tensor in self._graph.initializer
        }

    def get_constants(self, operator: str) -> list[list[Tensor]]:
        """Return the constant inputs of each `operator` node that has any, in execution order."""
        nodes = [node for node in self._graph.node if node.op_type == operator]
        inputs = [[self._constants[name] for name in node.input if name in self._constants] for node in nodes]
        return [constants for constants in inputs if constants]

    def read_layers(self) -> list[Layer]:
        """Return the layers that `QuantizedGraph.add_layer` wrote."""
        return [
            Layer(weight, bias).scale_outputs(scale)
            for _, _, weight, scale, _, _, _, bias in self.get_constants("QLinearConv")
        ]

    def read_output_layer(self) -> Layer:
        """Return the layer that `QuantizedGraph.add_output_layer` wrote."""
        ((weight,),), ((scale,),), ((bias,),) = map(self.get_constants, ("MatMulInteger", "Mul", "Add"))
        return Layer(weight.T * scale.reshape(-1, 1), bias.flatten())


@torch.no_grad()
def calibrate_batch_norm(norm: nn.Module, inputs: Tensor, gains: Tensor, bias: Tensor) -> None:
    """Make `norm` compute `gains * x + bias` on batches like `inputs`, whose second dimension is the channel."""
    variance, mean = torch.var_mean(inputs.transpose(0, 1).flatten(1), dim=1)
    state = {
        "running_mean": mean,
        "running_var": variance,
        "weight": gains * (variance + cast(float, norm.eps)).sqrt(),
        "bias": gains * mean + bias,
    }
    norm.load_state_dict(state, strict=False)


def load_block(block: nn.Module, layer: Layer, inputs: Tensor) -> Tensor:
    """Invert `fold_block`: make `block` equivalent to `layer` and a ReLU. Returns its outputs for typical `inputs`."""
    linear, norm, _ = block.eval().children()
    normalized, gains = layer.normalize_rows()
    linear.load_state_dict({"weight": normalized.weight, "bias": torch.zeros_like(layer.bias)}, strict=False)
    calibrate_batch_norm(norm, linear(inputs), gains, layer.bias)
    outputs: Tensor = block(inputs)
    return outputs


def remove_output_gain(norm: nn.Module) -> Tensor:
    """Rescale the outputs of the batch norm `norm` to a gain of 1, and return the gains that restore them."""
    state = norm.state_dict()
    gains: Tensor = state["weight"].clamp(min=1)  # less than one quantization step is noise
    norm.load_state_dict({"weight": state["weight"] / gains, "bias": state["bias"] / gains}, strict=False)
    return gains
