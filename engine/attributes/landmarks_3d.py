"""3D landmarks: an orthographic regression from the 2D landmarks, then back-projection into camera axes."""

import math
from typing import NamedTuple

import numpy as np

from mvface.attributes.head_pose import compute_polynomial_features
from mvface.geometry.camera import CameraIntrinsics, rectify_points
from mvface.geometry.landmarks import JAW, LANDMARK_COUNT
from mvface.geometry.rotation import rotate_to_camera_axes
from mvface.geometry.shape_model import compute_params
from mvface.utils.jit import jit_kernel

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


@jit_kernel
def _predict_orthographic_points(
    mean: np.ndarray, modes: np.ndarray, weights: np.ndarray, points: np.ndarray
) -> np.ndarray:
    params = compute_params(mean, modes, points)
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
    """Regress in a camera that faces the head, move all but the jaw onto their rays, and turn back."""
    rectified, sight = rectify_points(points, focal_px, center_x, center_y)
    result = _predict_orthographic_points(mean, modes, weights, rectified)
    distance_mm = depth_mm * math.sqrt(1 + (sight[0] ** 2 + sight[1] ** 2) / focal_px**2)
    mm_per_px = distance_mm / focal_px
    for i in range(LANDMARK_COUNT):
        x, y, z = result[i, 0] * mm_per_px, result[i, 1] * mm_per_px, distance_mm - result[i, 2] * mm_per_px
        if i >= _JAW_LANDMARK_COUNT:
            x, y = rectified[i, 0] * z / focal_px, rectified[i, 1] * z / focal_px
        result[i, 0], result[i, 1], result[i, 2] = rotate_to_camera_axes((x, y, z), sight)
    return result
