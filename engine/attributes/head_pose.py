"""Head rotation and position, regressed from the fitted shape."""

import math
from dataclasses import dataclass

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.face import Pose, Position
from mvface.geometry.camera import CameraIntrinsics, rectify_points
from mvface.geometry.rotation import Vector3, axes_to_euler, rotate_to_camera_axes
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, compute_params, to_image_frame
from mvface.utils.jit import jit_allocating_helper, jit_kernel

OUTER_EYE_CORNER_DISTANCE_MM = 90.0  # of a typical adult; every length in millimeters assumes this head
_QUADRATIC_MODE_COUNT = 5  # the largest modes also enter as pairwise products, because rotation is not linear in shape


@dataclass(frozen=True)
class PoseModel:
    """A ridge regression on `compute_polynomial_features`.

    Attributes:
        shape: Gives the params of the landmarks after `rectify_points`.
        weights: (features, 9). The outputs are in the model frame, with z toward the camera: the head's x and y axes,
            the x and y of its 3D centroid, and the logarithm of the millimeters per unit.
    """

    shape: ShapeModel
    weights: np.ndarray

    def estimate_pose(self, fit: Fit, intrinsics: CameraIntrinsics) -> tuple[Pose, Position, float]:
        """Return the rotation, the position, and the millimeters per model-frame unit, which grow as the head turns."""
        focal_px, center_x, center_y = intrinsics
        angles_deg, position, mm_per_unit = _regress_pose(
            self.shape.mean,
            self.shape.modes,
            self.weights,
            fit.params,
            fit.model_points,
            float(focal_px),
            center_x,
            center_y,
        )
        return Pose(*angles_deg), Position(*position), mm_per_unit


@jit_allocating_helper
def compute_polynomial_features(params: np.ndarray) -> np.ndarray:
    """Return a constant, the mode weights in `params`, and the pairwise products of the largest modes' weights."""
    weights = params[SIMILARITY_PARAM_COUNT:]
    features = np.empty(1 + len(weights) + _QUADRATIC_MODE_COUNT * (_QUADRATIC_MODE_COUNT + 1) // 2, np.float32)
    features[0], index = 1, 1
    for i in range(len(weights)):
        features[index] = weights[i]
        index += 1
    for i in range(_QUADRATIC_MODE_COUNT):
        for j in range(i + 1):
            features[index] = weights[i] * weights[j]
            index += 1
    return features


@jit_kernel
def _regress_pose(
    mean: np.ndarray,
    modes: np.ndarray,
    weights: np.ndarray,
    params: np.ndarray,
    model_points: np.ndarray,
    focal_px: float,
    center_x: float,
    center_y: float,
) -> tuple[Vector3, Vector3, float]:
    points, sight = rectify_points(to_image_frame(params, model_points), focal_px, center_x, center_y)
    params = compute_params(mean, modes, points)
    features = compute_polynomial_features(params)
    outputs = np.empty(weights.shape[1], np.float32)
    for j in range(len(outputs)):
        total = np.float32(0)
        for i in range(len(features)):
            total += features[i] * weights[i, j]
        outputs[j] = total
    x = params[0] * outputs[6] - params[1] * outputs[7] + params[2]
    y = params[1] * outputs[6] + params[0] * outputs[7] + params[3]
    # To camera axes: apply the similarity transform's in-plane rotation, and negate z.
    angle = math.atan2(params[1], params[0])
    cos, sin = math.cos(angle), math.sin(angle)
    x_axis = cos * outputs[0] - sin * outputs[1], sin * outputs[0] + cos * outputs[1], -outputs[2]
    y_axis = cos * outputs[3] - sin * outputs[4], sin * outputs[3] + cos * outputs[4], -outputs[5]
    mm_per_unit = math.exp(outputs[8])
    mm_per_px = mm_per_unit / max(math.hypot(params[0], params[1]), 1e-6)
    position = rotate_to_camera_axes((x * mm_per_px, y * mm_per_px, focal_px * mm_per_px), sight)
    return axes_to_euler(x_axis, y_axis), position, mm_per_unit
