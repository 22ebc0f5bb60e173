"""Building blocks that several networks share."""

from torch import nn


def create_conv_block(
    input_count: int, output_count: int, kernel_size: int, *, stride: int = 1, padding: int = 0, group_count: int = 1
) -> nn.Sequential:
    """Return a convolution from `input_count` to `output_count` channels, then batch normalization and ReLU."""
    convolution = nn.Conv2d(input_count, output_count, kernel_size, stride, padding, groups=group_count, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_count), nn.ReLU(inplace=True))
