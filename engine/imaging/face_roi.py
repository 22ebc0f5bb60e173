"""The region of interest around one face. Training samples through it too, which prevents train/inference skew."""

import copy
import math

import numpy as np

from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.imaging.pyramid import build_pyramid
from mvface.imaging.warp import PYRAMID_LEVEL_COUNT, RoiPixels, warp_aligned_crop

_MAX_FACE_WIDTH_PX = 164  # no stage needs more resolution, so larger faces are decimated and cost no more
_ALIGNMENT_PX = 8  # the ROI starts on a multiple of this, so a static face gets the same pyramid in every frame


class FaceRoi:
    """A grayscale pyramid of the area around a face. The rest of the image is never read.

    Args:
        image: A grayscale, BGR or BGRA uint8 image.
        params: Shape parameters, which give the face's center and width.
        radius_ratio: Half the ROI's side, in face widths.
        skip_rows: When decimating, read one source row per output row instead of averaging two.
        half_height_ratio: Half the ROI's height in face widths, or None for a square.

    Attributes:
        pixels: The ROI as a kernel's argument.
    """

    def __init__(
        self,
        image: np.ndarray,
        params: np.ndarray,
        radius_ratio: float,
        skip_rows: bool = False,
        half_height_ratio: float | None = None,
    ) -> None:
        cos, sin, x, y = params[:SIMILARITY_PARAM_COUNT].tolist()
        width_px = math.hypot(cos, sin)
        left, right = _clip_interval(x, radius_ratio * width_px, image.shape[1])
        top, bottom = _clip_interval(y, (half_height_ratio or radius_ratio) * width_px, image.shape[0])
        step = math.ceil(width_px / _MAX_FACE_WIDTH_PX)
        if step > 1:  # an even step samples between pixels, which averages their noise
            step = max(min(step + step % 2, (bottom - top) // 2 * 2, (right - left) // 2 * 2), 1)
        columns, rows = (right - left) // step, (bottom - top) // step
        pyramid = build_pyramid(image, (left, top, columns, rows, step), PYRAMID_LEVEL_COUNT, skip_rows)
        first_y = top + ((step - 1) // 2 if skip_rows else (step - 1) / 2)
        self.pixels: RoiPixels = pyramid, left + (step - 1) / 2, float(first_y), step, rows, columns, 1

    @property
    def is_decimated(self) -> bool:
        """Whether the pyramid's first level has a lower resolution than the image."""
        _, _, _, step_px, _, _, _ = self.pixels
        return step_px > 1

    def mirror(self) -> FaceRoi:
        """Return this ROI in the image flipped about x = 0. The pixels are shared."""
        mirrored = copy.copy(self)
        mirrored.pixels = *self.pixels[:-1], -self.pixels[-1]
        return mirrored

    def warp_crop(
        self, params: np.ndarray, model_points: np.ndarray, width_px: float, margin_px: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Warp the face upright.

        Args:
            params: Shape parameters; only the similarity transform is used.
            model_points: (n, 2) model-frame points that the crop must contain.
            width_px: The face's width in the crop.
            margin_px: Minimum distance from any point to the crop's border.

        Returns:
            The uint8 crop, and the points in its pixel coordinates.
        """
        return warp_aligned_crop(self.pixels, params, model_points, float(width_px), margin_px)


def _clip_interval(center: float, radius: float, size: int) -> tuple[int, int]:
    """Return the start and stop of a non-empty, aligned interval within `range(size)`."""
    start = min(max(int(center - radius), 0), size - 1) // _ALIGNMENT_PX * _ALIGNMENT_PX
    return start, min(max(int(center + radius), start + 1), size)
