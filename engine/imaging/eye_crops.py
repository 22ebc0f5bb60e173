"""Upright crops of both eyes at a fixed scale in millimeters, from the frame at full resolution.

Arrays with one entry per eye hold the subject's right eye first. The left eye's crop is mirrored, so the outer corner
is on the left of both.
"""

import math

import numpy as np

from mvface.geometry.landmarks import INNER_EYE_CORNERS, OUTER_EYE_CORNERS
from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.warp import RoiPixels, warp_aligned_crop
from mvface.utils.jit import jit_helper, jit_kernel

MIRROR_SIGNS = (1.0, -1.0)  # the factor on x in each eye's crop
_CORNERS = np.array([OUTER_EYE_CORNERS, INNER_EYE_CORNERS])
_UNIT_MM = 80.0  # the unit length of the transforms. Half a face width, so `FaceRoi` decimates at twice the usual size
_MAX_EYE_OFFSET_MM = 36.0  # from the midpoint between the eyes
_MAX_COORDINATE_PX = 1e5


class EyeCropper:
    """Crops `width_px` (a multiple of 8) by `height_px` (even) pixels, each `mm_per_px` wide, centered on each eye."""

    def __init__(self, width_px: int, height_px: int, mm_per_px: float) -> None:
        self.shape = height_px, width_px
        self.mm_per_px = mm_per_px
        self._px_per_unit = _UNIT_MM / mm_per_px
        half_extent_px = np.array([width_px, height_px]) / 2 - 1.25  # `warp_crop` rounds the extent outward
        self._extent = (np.array([-half_extent_px, half_extent_px + 0.5]) / self._px_per_unit).astype(np.float32)
        self._crop_radius_mm = mm_per_px * math.hypot(width_px, height_px) / 2

    def crop_eyes(
        self,
        image: np.ndarray,
        roi: FaceRoi,
        params: np.ndarray,
        model_points: np.ndarray,
        mm_per_unit: float,
        out: np.ndarray,
    ) -> None:
        """Write both crops to the (2, height, width) array `out`.

        Args:
            image: The frame at full resolution. It is read only if `roi` is decimated.
            roi: The face's pixels.
            params: Shape parameters; only the similarity transform is used.
            model_points: The landmarks in the model frame.
            mm_per_unit: The scale of the model frame.
            out: Receives the gray levels.
        """
        transforms = _compute_transforms(params, model_points, mm_per_unit, self._px_per_unit)
        if roi.is_decimated:
            roll_sine = abs(math.sin(math.atan2(transforms.item(2, 1), transforms.item(2, 0))))
            half_width = (self._crop_radius_mm + _MAX_EYE_OFFSET_MM) / _UNIT_MM
            half_height = (self._crop_radius_mm + _MAX_EYE_OFFSET_MM * roll_sine) / _UNIT_MM
            roi = FaceRoi(image, transforms[2], half_width, half_height_ratio=half_height)
        _warp_eyes(roi.pixels, transforms, self._extent, self._px_per_unit, out)


@jit_helper
def get_eye_center(points: np.ndarray, eye: int) -> tuple[float, float]:
    """Return the midpoint of the corners of `eye` (0 or 1) in the landmarks `points`. It does not move in a blink."""
    outer, inner = _CORNERS[0, eye], _CORNERS[1, eye]
    return (points[outer, 0] + points[inner, 0]) / 2, (points[outer, 1] + points[inner, 1]) / 2


@jit_kernel
def _compute_transforms(
    params: np.ndarray, model_points: np.ndarray, mm_per_unit: float, px_per_unit: float
) -> np.ndarray:
    """Return the similarity transforms of the right crop, the left crop and their midpoint, as rows."""
    transforms = np.zeros((3, 4), np.float32)
    cos, sin = params[0] * _UNIT_MM / mm_per_unit, params[1] * _UNIT_MM / mm_per_unit
    shift = 0.5 / px_per_unit  # the center of a crop of even size lies between pixels
    for eye in range(2):
        model_x, model_y = get_eye_center(model_points, eye)
        x = params[0] * model_x - params[1] * model_y + params[2] - shift * (cos - sin)
        y = params[1] * model_x + params[0] * model_y + params[3] - shift * (sin + cos)
        is_valid = abs(cos) + abs(sin) > 1 and abs(cos) + abs(sin) + abs(x) + abs(y) < _MAX_COORDINATE_PX  # not NaN
        for index, value in enumerate((cos, sin, x, y) if is_valid else (1.0, 0.0, 0.0, 0.0)):
            transforms[eye, index] = value
            transforms[2, index] += value / 2
    return transforms


@jit_kernel
def _warp_eyes(
    pixels: RoiPixels, transforms: np.ndarray, extent: np.ndarray, px_per_unit: float, out: np.ndarray
) -> None:
    _, height_px, width_px = out.shape
    for eye in range(2):
        crop, _ = warp_aligned_crop(pixels, transforms[eye], extent, px_per_unit, np.int64(0))
        for row in range(height_px):
            for column in range(width_px):
                out[eye, row, column] = crop[row, width_px - 1 - column if eye else column]
