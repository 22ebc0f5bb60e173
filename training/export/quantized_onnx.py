"""Builds uint8 ONNX graphs with as few nodes as possible, since each costs one or two microseconds.

Calibration data runs through the graph in float32 as it is built, and determines each channel's quantization range.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from mvface.imaging.patches import PATCH_SCALE, PATCH_ZERO_POINT
from mvface.training.core.files import write_atomically
from mvface.training.core.precision import dequantize_pixels
from mvface.training.export.float_onnx import OPSET_VERSION
from mvface.training.export.quantization import compute_activation_scale, quantize_convolution

_UNIT_SCALE = np.float32(1)
_NO_ZERO_POINT = np.uint8(0)
_TO_CHANNELS_FIRST = (0, 3, 1, 2)
_TO_CHANNELS_LAST = (0, 2, 3, 1)


class QuantizedTensor(NamedTuple):
    """A channels-last uint8 tensor in the graph, which represents `scale * (value - zero_point)`.

    Attributes:
        name: Its name in the graph.
        scale: (channels,).
        calibration_values: (images, rows, columns, channels) dequantized values for the calibration data.
        zero_point: The value that represents 0.
    """

    name: str
    scale: Tensor
    calibration_values: Tensor
    zero_point: int = 0


class QuantizedGraph:
    """An ONNX graph under construction."""

    def __init__(self) -> None:
        self._graph = helper.make_graph([], "network", [], [])

    def add_node(self, operator: str, *inputs: Any, outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        """Add an `operator` node whose `inputs` are tensor names or constants. Returns its first output's name."""
        graph = self._graph
        input_names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        graph.node.append(helper.make_node(operator, input_names, outputs or [f"v{len(graph.node)}"], **attributes))
        return graph.node[-1].output[0]

    def declare_input(self, name: str, dtype: type, shape: list[int | str]) -> None:
        """Declare the graph input `name`. Strings in `shape` are dynamic dimensions."""
        tensor_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, tensor_type, shape))

    def add_pixel_input(self, name: str, shape: list[int | str], calibration_pixels: Tensor) -> QuantizedTensor:
        """Declare the input `name` as the engine's uint8 pixels, of which `calibration_pixels` is a typical batch."""
        self.declare_input(name, np.uint8, shape)
        scale = torch.full(calibration_pixels.shape[-1:], PATCH_SCALE)
        return QuantizedTensor(name, scale, dequantize_pixels(calibration_pixels), PATCH_ZERO_POINT)

    def reshape_channels(self, x: QuantizedTensor, channel_count: int) -> QuantizedTensor:
        """Reshape `x` to one row with `channel_count` channels, by merging adjacent positions or splitting each."""
        name = self.add_node("Reshape", x.name, [1, 1, -1, channel_count])
        scale = x.scale.repeat(max(channel_count // len(x.scale), 1))[:channel_count]
        return QuantizedTensor(name, scale, x.calibration_values.reshape(1, 1, -1, channel_count), x.zero_point)

    def add_layer(
        self, x: QuantizedTensor, weight: Tensor, bias: Tensor, stride: int = 1, output_scale: Tensor | None = None
    ) -> QuantizedTensor:
        """Add a convolution or a dense layer, followed by a ReLU.

        Args:
            x: The input.
            weight: 4D for a convolution, 2D for a dense layer. With fewer input channels than `x`, it is grouped.
            bias: (outputs,).
            stride: The convolution's stride.
            output_scale: The output's quantization scale. By default it is calibrated.
        """
        weight = weight if weight.ndim == 4 else weight[..., None, None]
        activations = _compute_activations(x, weight, bias, stride)
        output_scale = compute_activation_scale(activations) if output_scale is None else output_scale
        integer_weight, accumulator_scale, bias = quantize_convolution(weight, bias, x.calibration_values, x.scale)
        # onnxruntime computes channels last, so it eliminates both transposes.
        name = self.add_node("Transpose", x.name, perm=_TO_CHANNELS_FIRST)
        name = self.add_node(
            "QLinearConv",
            *(name, _UNIT_SCALE, np.uint8(x.zero_point)),
            *(integer_weight, accumulator_scale / output_scale, np.zeros(len(weight), np.int8)),
            *(_UNIT_SCALE, _NO_ZERO_POINT),
            (bias / accumulator_scale).round().int(),
            group=len(x.scale) // weight.shape[1],
            pads=[weight.shape[-1] // 2] * 4,
            strides=[stride] * 2,
        )
        return QuantizedTensor(self.add_node("Transpose", name, perm=_TO_CHANNELS_LAST), output_scale, activations)

    def subtract_offsets(self, x: QuantizedTensor, offsets: Tensor) -> QuantizedTensor:
        """Return `relu(x - offsets)`, with one non-negative offset for each channel."""
        integer_offsets = (offsets / x.scale).round().clamp(max=255)
        negated_offsets = (255 - integer_offsets).byte(), _UNIT_SCALE, np.uint8(255)
        name = self._add_sum((x.name, _UNIT_SCALE, _NO_ZERO_POINT), negated_offsets)
        return x._replace(name=name, calibration_values=(x.calibration_values - offsets).relu())

    def add_residual_layer(self, x: QuantizedTensor, weight: Tensor, bias: Tensor) -> QuantizedTensor:
        """Return `x + add_layer(x, weight, bias)`. The three tensors' scales can differ only by scalar factors."""
        residual_values = _compute_activations(x, weight, bias)
        sum_values = x.calibration_values + residual_values
        residual_gain = float((compute_activation_scale(residual_values) / x.scale).max())
        sum_gain = float((compute_activation_scale(sum_values) / x.scale).max())
        residual = self.add_layer(x, weight, bias, output_scale=residual_gain * x.scale)
        name = self._add_sum(
            (x.name, np.float32(1 / sum_gain), _NO_ZERO_POINT),
            (residual.name, np.float32(residual_gain / sum_gain), _NO_ZERO_POINT),
        )
        return QuantizedTensor(name, sum_gain * x.scale, sum_values)

    def add_output_layer(
        self,
        x: QuantizedTensor,
        weight: Tensor,
        bias: Tensor,
        outputs: tuple[str, ...] = (),
        channels_first: bool = False,
    ) -> str:
        """Add a dense layer with a float32 output, and return the output's name.

        Args:
            x: The output of another layer.
            weight: (outputs, inputs).
            bias: (outputs,).
            outputs: The output's name, if it needs a specific one.
            channels_first: Whether to transpose a feature map before scaling it, which is faster.
        """
        integer_weight, scale, bias = quantize_convolution(weight[..., None, None], bias, x.calibration_values, x.scale)
        sums = self.add_node("MatMulInteger", x.name, integer_weight.flatten(1).T)
        sums = self.add_node("Cast", sums, to=onnx.TensorProto.FLOAT)
        if channels_first:
            sums = self.add_node("Transpose", sums, perm=_TO_CHANNELS_FIRST)
            scale, bias = scale[:, None, None], bias[:, None, None]
        return self.add_node("Add", self.add_node("Mul", sums, scale), bias, outputs=outputs)

    def save_model(self, path: Path, output_shapes: dict[str, list[int | str]]) -> None:
        """Declare the float32 outputs that `output_shapes` names, and write the model to `path`."""
        for name, shape in output_shapes.items():
            self._graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        model = helper.make_model_gen_version(self._graph, opset_imports=[helper.make_opsetid("", OPSET_VERSION)])
        with write_atomically(path) as temporary_path:
            onnx.save(model, temporary_path)

    def _add_constant(self, value: Any) -> str:
        name = f"c{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _add_sum(self, *terms: tuple[Any, np.float32, np.uint8]) -> str:
        """Add two (tensor, scale, zero point) `terms`. onnxruntime fuses the four nodes into one."""
        total = self.add_node("Add", *(self.add_node("DequantizeLinear", *term) for term in terms))
        return self.add_node("QuantizeLinear", total, _UNIT_SCALE, _NO_ZERO_POINT)


def _compute_activations(x: QuantizedTensor, weight: Tensor, bias: Tensor, stride: int = 1) -> Tensor:
    inputs = x.calibration_values.permute(_TO_CHANNELS_FIRST)
    group_count = len(x.scale) // weight.shape[1]
    sums = functional.conv2d(inputs, weight, bias, stride, padding=weight.shape[-1] // 2, groups=group_count)
    return sums.permute(_TO_CHANNELS_LAST).relu()
