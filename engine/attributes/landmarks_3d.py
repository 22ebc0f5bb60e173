"""3D landmarks: an orthographic regression from the 2D landmarks, then back-projection into camera axes."""

import math
from typing import NamedTuple

import numpy as np

from mvface.attributes.head_pose import compute_polynomial_features
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import JAW, LANDMARK_COUNT
from mvface.geometry.rotation import rotate_to_camera_axes
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.utils.jit import jit_allocating_helper, jit_kernel

_JAW_LANDMARK_COUNT = len(JAW)


class Landmark3dModel(NamedTuple):
    """A ridge regression on `compute_polynomial_features`. Its PCA basis is independent of the tracker's shape model.

    Attributes:
        mean: (68, 2) mean shape, as in `ShapeModel`.
        modes: (modes, 136) basis, as in `ShapeModel`.
        weights: (features, 204). The outputs are each landmark's x, y and z in the frame of `mean`, with z toward the
            camera and 0 at the mean depth.
    """

    mean: np.ndarray
    modes: np.ndarray
    weights: np.ndarray

    def predict_orthographic_points(self, points: np.ndarray) -> np.ndarray:
        """Return (68, 3) landmarks in the pixels of the (68, 2) `points`, with z toward the camera."""
        return _predict_orthographic_points(*self, np.ascontiguousarray(points, np.float32))

    def estimate_landmarks_3d(self, points: np.ndarray, depth_mm: float, intrinsics: CameraIntrinsics) -> np.ndarray:
        """Return (68, 3) landmarks in camera axes, in millimeters. All but the jaw project onto `points`.

        Args:
            points: (68, 2) float32 landmarks in image pixels.
            depth_mm: The z of the result's centroid, which determines the scale.
            intrinsics: The camera.
        """
        focal_px, center_x, center_y = intrinsics
        return _estimate_camera_points(*self, points, depth_mm, float(focal_px), center_x, center_y)


@jit_allocating_helper
def _project_points(mean: np.ndarray, modes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`ShapeModel.project_points` for kernels. Its NumPy calls would take longer than the whole regression."""
    center_x = center_y = cos = sin = squared_norm = 0.0
    for i in range(LANDMARK_COUNT):
        center_x, center_y = center_x + points[i, 0] / LANDMARK_COUNT, center_y + points[i, 1] / LANDMARK_COUNT
    for i in range(LANDMARK_COUNT):
        x, y = points[i, 0] - center_x, points[i, 1] - center_y
        cos, sin = cos + mean[i, 0] * x + mean[i, 1] * y, sin + mean[i, 0] * y - mean[i, 1] * x
        squared_norm += mean[i, 0] * mean[i, 0] + mean[i, 1] * mean[i, 1]
    cos, sin = cos / squared_norm, sin / squared_norm
    residuals, inverse_area = np.empty(2 * LANDMARK_COUNT, np.float32), 1 / (cos * cos + sin * sin)
    for i in range(LANDMARK_COUNT):
        x, y = (points[i, 0] - center_x) * inverse_area, (points[i, 1] - center_y) * inverse_area
        residuals[2 * i], residuals[2 * i + 1] = cos * x + sin * y - mean[i, 0], cos * y - sin * x - mean[i, 1]
    params = np.empty(SIMILARITY_PARAM_COUNT + len(modes), np.float32)
    params[0], params[1], params[2], params[3] = cos, sin, center_x, center_y
    for mode in range(len(modes)):
        weight = np.float32(0)
        for i in range(len(residuals)):
            weight += modes[mode, i] * residuals[i]
        params[SIMILARITY_PARAM_COUNT + mode] = weight
    return params


@jit_kernel
def _predict_orthographic_points(
    mean: np.ndarray, modes: np.ndarray, weights: np.ndarray, points: np.ndarray
) -> np.ndarray:
    params = _project_points(mean, modes, points)
    features = compute_polynomial_features(params)
    outputs = np.zeros(weights.shape[1], np.float32)
    for i in range(len(features)):
        feature = features[i]
        for j in range(len(outputs)):
            outputs[j] += feature * weights[i, j]
    cos, sin, scale = params[0], params[1], math.hypot(params[0], params[1])
    result = np.empty((LANDMARK_COUNT, 3), np.float32)
    for i in range(LANDMARK_COUNT):
        x, y, z = outputs[3 * i], outputs[3 * i + 1], outputs[3 * i + 2]
        result[i, 0], result[i, 1], result[i, 2] = (
            cos * x - sin * y + params[2],
            sin * x + cos * y + params[3],
            scale * z,
        )
    return result


@jit_kernel
def _estimate_camera_points(
    mean: np.ndarray,
    modes: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    depth_mm: float,
    focal_px: float,
    center_x: float,
    center_y: float,
) -> np.ndarray:
    """Treat the orthographic points as a view along the line of sight, then move all but the jaw onto their rays."""
    orthographic_points = _predict_orthographic_points(mean, modes, weights, points)
    mean_x = mean_y = 0.0
    for i in range(LANDMARK_COUNT):
        mean_x += orthographic_points[i, 0] / LANDMARK_COUNT
        mean_y += orthographic_points[i, 1] / LANDMARK_COUNT
    mm_per_px = depth_mm / focal_px
    centroid = (mean_x - center_x) * mm_per_px, (mean_y - center_y) * mm_per_px, depth_mm
    result = np.empty((LANDMARK_COUNT, 3), np.float32)
    for i in range(LANDMARK_COUNT):
        offset_px = orthographic_points[i, 0] - mean_x, orthographic_points[i, 1] - mean_y, -orthographic_points[i, 2]
        x_px, y_px, z_px = rotate_to_camera_axes(offset_px, centroid)
        result[i, 2] = z = depth_mm + z_px * mm_per_px
        if i < _JAW_LANDMARK_COUNT:
            result[i, 0], result[i, 1] = centroid[0] + x_px * mm_per_px, centroid[1] + y_px * mm_per_px
        else:
            result[i, 0] = (points[i, 0] - center_x) * z / focal_px
            result[i, 1] = (points[i, 1] - center_y) * z / focal_px
    return result
