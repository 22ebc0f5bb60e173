"""Converts decoded images of any mode, bit depth and orientation to upright 8-bit arrays."""

import numpy as np
from PIL import Image

from mvface.sources.decoded_frame import infer_bit_depth

_MIN_FLOAT_PEAK_FOR_8_BIT_RANGE = 64
# By EXIF orientation: whether to transpose, and then the row step and the column step.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def convert_to_array(image: Image.Image, grayscale: bool) -> np.ndarray:
    """Return `image` as a writable uint8 array: grayscale if `grayscale`, otherwise BGR. Transparency becomes white."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(scale_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = _flatten_alpha(image.convert("RGBA"))
    if image.mode != "RGB" and not (grayscale and image.mode == "L"):
        image = image.convert("RGB")
    if grayscale:
        return np.array(image.convert("L"))
    return np.frombuffer(bytearray(image.tobytes("raw", "BGR")), np.uint8).reshape(image.height, image.width, 3)


def scale_to_8_bits(samples: np.ndarray) -> np.ndarray:
    """Return integer or floating-point `samples` as uint8. Files do not state their range, so it is inferred.

    Floating-point values span 0 to 1, 0 to 255, or else 0 to their maximum.
    """
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        peak = float(samples.max())
        white_level = 255 if _MIN_FLOAT_PEAK_FOR_8_BIT_RANGE <= peak <= 255 else max(peak, 1)
        samples = np.rint(samples * (255 / white_level))
    else:
        samples = samples >> infer_bit_depth(samples) - 8
    return samples.clip(0, 255).astype(np.uint8)


def orient_size(size_px: tuple[int, int], orientation: int) -> tuple[int, int]:
    """Return the (width, height) that an image of `size_px` has after its EXIF `orientation` is applied."""
    is_transposed = orientation in _ORIENTATIONS and _ORIENTATIONS[orientation][0]
    return size_px[::-1] if is_transposed else size_px


def orient_pixels(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply the EXIF `orientation` to the contiguous uint8 array `pixels`. The result is contiguous."""
    if orientation not in _ORIENTATIONS:
        return pixels
    is_transposed, row_step, column_step = _ORIENTATIONS[orientation]
    # Copying one element per pixel is several times faster than copying one per channel.
    elements = pixels.view("V3")[..., 0] if pixels.ndim == 3 else pixels
    elements = (elements.T if is_transposed else elements)[::row_step, ::column_step].copy()
    return elements.view(np.uint8).reshape(*elements.shape, *pixels.shape[2:])


def _flatten_alpha(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    if alpha.getextrema() in ((0, 0), (255, 255)):  # screen capture tools leave an unused alpha channel at zero
        return image
    background = Image.new("RGB", image.size, "white")
    background.paste(image, mask=alpha)
    return background
