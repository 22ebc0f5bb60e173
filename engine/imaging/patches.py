"""The networks' input: a normalized, quantized patch around each landmark, unfolded into convolution windows (im2col).

On unfolded patches a stage's convolution is one matrix product, which is several times faster than a convolution over
many tiny images, in both training and inference.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.warp import RoiPixels, warp_aligned_crop
from mvface.utils.intrinsics import copy_bytes
from mvface.utils.jit import jit_nogil

PATCH_ZERO_POINT = 128  # the quantized value of a patch's mean
PATCH_SCALE = 1 / 32  # standard deviations per quantization step
_NOISE_VARIANCE = 4.0  # in gray levels squared; keeps normalization from amplifying the noise of a flat patch


class PatchLayout(NamedTuple):
    """The sides of a patch and of its convolution windows. Adjacent windows overlap by one pixel."""

    patch_px: int
    window_px: int

    @property
    def window_count(self) -> int:
        return ((self.patch_px - 1) // (self.window_px - 1)) ** 2

    def allocate_patches(self, point_count: int, batch_size: int = 1) -> np.ndarray:
        """Return an uninitialized (point_count, batch_size, values) uint8 array for `sample_patches` to fill."""
        return np.empty((point_count, batch_size, self.window_count * self.window_px**2), np.uint8)


DEFAULT_PATCH_LAYOUT = PatchLayout(16, 6)


def sample_patches(
    roi: FaceRoi,
    params: np.ndarray,
    model_points: np.ndarray,
    width_px: float,
    layout: PatchLayout,
    out: np.ndarray,
    batch_index: int = 0,
) -> None:
    """Write the patches around `model_points`, at a face width of `width_px`, to `out[:, batch_index]`."""
    _get_sampling_kernel(*layout)(roi.pixels, params, model_points, float(width_px), out, batch_index)


@functools.cache
def _get_sampling_kernel(patch_px: int, window_px: int) -> Callable[..., None]:
    """Each layout gets its own kernel, because a copy of compile-time constant length is a single instruction."""
    area, stride_px = patch_px * patch_px, window_px - 1
    windows_per_side = (patch_px - 1) // stride_px

    def sample_and_unfold(
        pixels: RoiPixels,
        params: np.ndarray,
        model_points: np.ndarray,
        width_px: float,
        out: np.ndarray,
        batch_index: int,
    ) -> None:
        crop, points = warp_aligned_crop(pixels, params, model_points, width_px, np.int64(patch_px // 2 + 1))
        # The left and right neighbors of each sample, packed so that one flat loop interpolates them.
        lefts, rights = np.empty(area + patch_px, np.uint8), np.empty(area + patch_px, np.uint8)
        patch, quantized = np.empty(area, np.float32), np.empty(area, np.uint8)
        for point in range(len(points)):
            x, y = points[point, 0] - (patch_px - 1) / 2, points[point, 1] - (patch_px - 1) / 2
            x_fraction, y_fraction = np.float32(x - int(x)), np.float32(y - int(y))
            for row in range(patch_px + 1):
                start = (int(y) + row) * crop.shape[1] + int(x)
                copy_bytes(lefts, row * patch_px, crop, start, patch_px)
                copy_bytes(rights, row * patch_px, crop, start + 1, patch_px)
            total = squares = np.float32(0)
            for i in range(area):
                upper, lower = np.float32(lefts[i]), np.float32(lefts[i + patch_px])
                upper += x_fraction * (np.float32(rights[i]) - upper)
                lower += x_fraction * (np.float32(rights[i + patch_px]) - lower)
                patch[i] = value = upper + y_fraction * (lower - upper)
                total, squares = total + value, squares + value * value
            gain = np.float32(1 / PATCH_SCALE / math.sqrt(squares / area - (total / area) ** 2 + _NOISE_VARIANCE))
            bias = np.float32(PATCH_ZERO_POINT + 0.5 - gain * total / area)
            for i in range(area):
                quantized[i] = min(max(np.int32(patch[i] * gain + bias), np.int32(0)), np.int32(255))
            offset = (point * out.shape[1] + batch_index) * out.shape[2]
            for window_row in range(windows_per_side):
                for window_column in range(windows_per_side):
                    corner = (window_row * patch_px + window_column) * stride_px
                    for row in range(window_px):
                        copy_bytes(out, offset, quantized, corner + row * patch_px, window_px)
                        offset += window_px

    return jit_nogil(sample_and_unfold)
