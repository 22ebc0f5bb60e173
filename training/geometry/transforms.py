"""Inverses of the engine's transforms, which convert labels to training targets."""

import numpy as np

from mvface.geometry.rotation import Vector3, axes_to_euler
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT

_DEPTH_FLIP_SIGNS = np.outer((1, 1, -1), (1, 1, -1))


def to_model_frame(params: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Invert `to_image_frame`. `params` (..., 4 or more) and `points` (..., n, 2) may have batch dimensions."""
    similarity = np.ascontiguousarray(params[..., :SIMILARITY_PARAM_COUNT], np.float32).view(np.complex64)
    scale_rotation, translation = similarity[..., :1, None], similarity[..., 1:, None]
    complex_points = np.ascontiguousarray(points, np.float32).view(np.complex64)
    return ((complex_points - translation) / scale_rotation).view(np.float32)


def compute_update(params: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the update for which `compose_params(params, update)` equals `target`."""
    update = target - params
    similarity_update = update[:SIMILARITY_PARAM_COUNT].view(np.complex64)
    similarity_update /= complex(params[0], params[1])
    return update


def matrix_to_euler(rotation: np.ndarray) -> Vector3:
    """Convert a rotation matrix in camera axes to (pitch, yaw, roll). The head must face the camera's half-space."""
    x_axis, y_axis, _ = map(tuple, rotation.T.tolist())
    return axes_to_euler(x_axis, y_axis)


def flip_depth_axis(rotation: np.ndarray) -> np.ndarray:
    """Convert (..., 3, 3) rotations between camera axes and the 3D labels' axes, whose z points toward the camera."""
    return rotation * _DEPTH_FLIP_SIGNS
