"""Post-training quantization: batch norm folding, activation ranges, and GPTQ weight rounding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_RANGE_HEADROOM = 1.1  # above the largest calibration value
# The minimum quantization range, as a fraction of the median channel range. It protects channels that are inactive in
# the calibration data.
_MIN_RANGE_FRACTION = 0.2
_MAX_WEIGHT = 63  # 7 bits, since sums of 8-bit weights overflow on AVX2
_MAX_BIAS = 2**30
_HESSIAN_DAMPING = 0.1


def fold_batch_norm(weight: Tensor, bias: Tensor | None, norm: nn.Module) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of one layer equivalent to (`weight`, `bias`) followed by the batch norm `norm`."""
    state = norm.state_dict()
    gain = state["weight"] / (state["running_var"] + norm.eps).sqrt()
    shift = (0 if bias is None else bias) - state["running_mean"]
    return (weight.transpose(0, -1) * gain).transpose(0, -1), state["bias"] + gain * shift


def fold_block(block: nn.Module) -> tuple[Tensor, Tensor]:
    """Apply `fold_batch_norm` to a `block` whose first two children are a layer and its batch norm."""
    layer, norm, *_ = block.children()
    return fold_batch_norm(layer.state_dict()["weight"], layer.state_dict().get("bias"), norm)


def compute_activation_scale(activations: Tensor) -> Tensor:
    """Return the per-channel uint8 scale that covers the non-negative, channels-last `activations`."""
    maxima = activations.flatten(0, -2).amax(dim=0)
    return maxima.clamp(min=max(_MIN_RANGE_FRACTION * float(maxima.median()), 1e-6)) * _RANGE_HEADROOM / 255


def quantize_convolution(
    weight: Tensor, bias: Tensor, calibration_inputs: Tensor, input_scale: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Quantize a possibly grouped convolution.

    Args:
        weight: (outputs, inputs per group, size, size).
        bias: (outputs,).
        calibration_inputs: Typical dequantized inputs, channels last.
        input_scale: The quantization scale of each input channel.

    Returns:
        The int8 weight, the scale of each output's accumulator, and a bias corrected to preserve the mean output.
    """
    group_count = len(input_scale) // weight.shape[1]
    kernel_size = weight.shape[-1]
    inputs = (calibration_inputs / input_scale).permute(0, 3, 1, 2)
    inputs = functional.unfold(inputs, kernel_size, padding=kernel_size // 2)
    inputs = inputs.transpose(0, 1).reshape(group_count, weight[0].numel(), -1)
    input_means = inputs.mean(dim=2, keepdim=True)

    float_weight = (weight.unflatten(0, (group_count, -1)) * input_scale.reshape(group_count, 1, -1, 1, 1)).flatten(2)
    scale = float_weight.abs().amax(dim=2, keepdim=True) / _MAX_WEIGHT
    scale = scale.maximum(bias.abs().reshape(scale.shape) / _MAX_BIAS + 1e-12)
    integer_weight = round_weights_gptq(float_weight / scale, inputs - input_means, _MAX_WEIGHT)
    bias_correction = ((float_weight - scale * integer_weight) @ input_means).flatten()
    return integer_weight.reshape(weight.shape).char(), scale.flatten(), bias + bias_correction


def round_weights_gptq(weights: Tensor, inputs: Tensor, max_magnitude: int) -> Tensor:
    """Round one input's weights at a time, and compensate for the error in the remaining weights (GPTQ).

    Args:
        weights: (groups, outputs, inputs).
        inputs: (groups, inputs, examples), with zero mean.
        max_magnitude: The limit of the rounded weights.
    """
    hessian = (inputs @ inputs.mT).double()
    diagonal = hessian.diagonal(dim1=1, dim2=2)
    diagonal += _HESSIAN_DAMPING * diagonal.mean(dim=1, keepdim=True) + 1e-6
    factor = torch.linalg.cholesky(hessian.inverse(), upper=True).float()
    weights = weights.clone()
    for i in range(weights.shape[2]):
        rounded = weights[..., i, None].round().clamp(-max_magnitude, max_magnitude)
        weights[..., i:] -= (weights[..., i, None] - rounded) * factor[:, None, i, i:] / factor[:, None, i, i, None]
    return weights.round()
