"""Drawing primitives that the synthetic expressions and occlusions share. Images are grayscale, and change in place."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from mvface.training.geometry.distances import compute_interocular_distance

UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20).view(np.float64).reshape(-1, 2)

_FRACTION_BITS = 4  # of the fixed-point coordinates passed to OpenCV
_SEGMENTS_PER_SPAN = 4


@dataclass(frozen=True)
class ProjectedHead:
    """A posed head, and its projection into a sample.

    Attributes:
        points_3d: (68, 3) landmarks in source pixels, with z toward the camera.
        axes: The head's lateral, down and forward unit vectors, as rows.
        affine: (2, 3) transform from source pixels to sample pixels.
    """

    points_3d: np.ndarray
    axes: np.ndarray
    affine: np.ndarray

    def project_points(self, points_3d: np.ndarray) -> np.ndarray:
        """Map (..., 3) `points_3d` to (..., 2) sample pixels."""
        return points_3d[..., :2] @ self.affine[:, :2].T + self.affine[:, 2]

    @cached_property
    def points(self) -> np.ndarray:
        """The (68, 2) landmarks in sample pixels. Mirroring does not reorder them."""
        return self.project_points(self.points_3d)

    @cached_property
    def eye_distance(self) -> float:
        """The 3D distance between the outer eye corners, in source pixels."""
        return compute_interocular_distance(self.points_3d)

    @property
    def eye_distance_px(self) -> float:
        """`eye_distance` in sample pixels."""
        return self.eye_distance * float(np.hypot(*self.affine[0, :2]))


def interpolate_curve(points: np.ndarray, is_closed: bool = False) -> np.ndarray:
    """Return a polyline along the Catmull-Rom spline through `points`."""
    return _compute_spline_matrix(len(points), is_closed) @ points


@cache
def _compute_spline_matrix(point_count: int, is_closed: bool) -> np.ndarray:
    positions = np.arange(_SEGMENTS_PER_SPAN * (point_count - 1 + is_closed) + 1) / _SEGMENTS_PER_SPAN
    knots = np.arange(-1, point_count + 2)
    distances = np.abs(positions[:, None] - knots)
    near, far = np.polyval([1.5, -2.5, 0, 1], distances), np.polyval([-0.5, 2.5, -4, 2], distances)
    weights = np.select([distances < 1, distances < 2], [near, far])
    return weights @ np.eye(point_count)[knots % point_count if is_closed else knots.clip(0, point_count - 1)]


def fill_polygon(image: np.ndarray, polygon: np.ndarray, intensity: float) -> None:
    """Fill the (n, 2) `polygon` in the uint8 `image`, with subpixel coordinates and antialiasing."""
    cv2.fillPoly(image, [_to_fixed_point(polygon)], float(intensity), cv2.LINE_AA, _FRACTION_BITS)


def draw_polyline(image: np.ndarray, points: np.ndarray, intensity: float, width_px: float) -> None:
    """Draw a line through the (n, 2) `points` in the uint8 `image`, with subpixel coordinates and antialiasing."""
    thickness = max(round(width_px - 1), 1)  # antialiasing adds about a pixel
    cv2.polylines(image, [_to_fixed_point(points)], False, float(intensity), thickness, cv2.LINE_AA, _FRACTION_BITS)


def _to_fixed_point(points: np.ndarray) -> np.ndarray:
    return np.rint(points * 2**_FRACTION_BITS).astype(np.int32)


def crop_around_points(image: np.ndarray, points: np.ndarray, margin_px: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a non-empty view of the square `image` around `points`, and its origin as (x, y)."""
    left, top = origin = (points.min(axis=0) - margin_px).astype(int).clip(0, len(image) - 1)
    right, bottom = np.maximum((points.max(axis=0) + margin_px).astype(int), origin) + 1
    return image[top:bottom, left:right], origin


def sample_intensities(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the pixels of the square `image` that are nearest to the (n, 2) `points`."""
    columns, rows = np.rint(points).astype(int).clip(0, len(image) - 1).T
    return image[rows, columns]


def sample_smooth_noise(shape: tuple[int, ...], grid_size: int, rng: np.random.Generator) -> np.ndarray:
    """Return a float32 image of `shape`, interpolated from `grid_size` by `grid_size` standard normal values."""
    grid = rng.standard_normal((grid_size, grid_size), np.float32)
    return cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)


def blend_images(image: np.ndarray, overlay: np.ndarray, opacity: np.ndarray) -> None:
    """Blend the uint8 `overlay` into `image`, with the float32 `opacity` at each pixel."""
    image[:] = cv2.blendLinear(overlay, image, opacity, 1 - opacity)


def blend_overlay(image: np.ndarray, overlay: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Blend `overlay` into `image` through the float32 `mask`, with softened edges. Returns the opacity."""
    opacity = cv2.GaussianBlur(mask, (3, 3), 0)
    blend_images(image, overlay, opacity)
    return opacity


def convert_to_uint8(image: np.ndarray) -> np.ndarray:
    """Return `image` clipped to the range of uint8."""
    return image.clip(0, 255).astype(np.uint8)


def convert_to_opacity(mask: np.ndarray, max_opacity: float = 1.0) -> np.ndarray:
    """Return the uint8 `mask` as float32, with 255 mapped to `max_opacity`."""
    return mask * np.float32(max_opacity / 255)
