"""3D head geometry: the head's axes, and the position of its silhouette under rotation.

3D landmarks are in pixels, with x right, y down and z toward the camera.
"""

import numpy as np

from mvface.geometry.landmarks import (
    CHIN,
    INNER_EYE_CORNERS,
    JAW,
    MIRROR_INDICES,
    MOUTH_CORNERS,
    NASION,
    NOSE_BASE,
    OUTER_LIPS,
    RIGHT_BROW,
    RIGHT_EYE,
)

JAW_SIDES = np.r_[JAW[:CHIN], JAW[CHIN + 1 :]]
_RIGHT_HALF = np.r_[JAW[:CHIN], RIGHT_BROW, RIGHT_EYE, OUTER_LIPS[:3]]
_NOSE_WINGS = [NOSE_BASE[0], NOSE_BASE[-1]]
_UPPER_FACE = [NASION, *INNER_EYE_CORNERS]
_LOWER_FACE = [*_NOSE_WINGS, *MOUTH_CORNERS, CHIN]
# For each jaw landmark from the ear to the chin, the landmark pair on the front of the face at the same height.
_FRONT_PAIRS = np.array([*[INNER_EYE_CORNERS] * 2, _NOSE_WINGS, *[MOUTH_CORNERS] * 3, *[[CHIN, CHIN]] * 2])
_FRONT_PAIRS_OF_JAW_SIDES = np.concatenate([_FRONT_PAIRS, _FRONT_PAIRS[::-1]])
_NEIGHBORHOOD_RADIUS_RATIO = 0.2  # relative to the face size


def compute_head_axes(points_3d: np.ndarray) -> np.ndarray:
    """Return the lateral (image right when frontal), down and forward unit vectors of `points_3d`, as rows."""
    lateral = (points_3d[MIRROR_INDICES[_RIGHT_HALF]] - points_3d[_RIGHT_HALF]).sum(axis=0)
    lateral /= np.linalg.norm(lateral)
    down = points_3d[_LOWER_FACE].mean(axis=0) - points_3d[_UPPER_FACE].mean(axis=0)
    down -= lateral * (down @ lateral)
    down /= np.linalg.norm(down)
    forward = lateral[[1, 2, 0]] * down[[2, 0, 1]] - lateral[[2, 0, 1]] * down[[1, 2, 0]]  # np.cross is slow
    return np.array([lateral, down, forward])


def compute_cheek_points(points_3d: np.ndarray, offset_rad: float) -> np.ndarray:
    """Return, for each of `JAW_SIDES`, the cheek point that lies `offset_rad` in front of the silhouette.

    A cheek is modeled as horizontal quarter ellipses from the jaw of `points_3d` to the front of the face.
    """
    lateral, down, forward = compute_head_axes(points_3d)
    jaw = points_3d[JAW_SIDES]
    half_widths = ((jaw - points_3d[MIRROR_INDICES[JAW_SIDES]]) @ lateral / 2)[:, None]
    depths = ((points_3d[_FRONT_PAIRS_OF_JAW_SIDES].mean(axis=1) - jaw) @ forward)[:, None].clip(0)
    normal = np.array([down[1], -down[0], 0])  # in the image plane, perpendicular to the head's vertical axis
    silhouette_rad = np.arctan2(
        np.sign(half_widths) * depths * (forward @ normal), abs(half_widths) * (lateral @ normal)
    )
    angles_rad = (silhouette_rad.clip(0) + offset_rad).clip(0, np.pi / 2)
    return jaw + half_widths * (np.cos(angles_rad) - 1) * lateral + depths * np.sin(angles_rad) * forward


def move_jaw_to_silhouette(points_3d: np.ndarray) -> np.ndarray:
    """Return `points_3d` with the self-occluded jaw moved along the cheek to the silhouette (landmark marching)."""
    result = points_3d.copy()
    result[JAW_SIDES] = compute_cheek_points(points_3d, 0)
    return result


def impute_hidden_landmarks(points: np.ndarray, labeled: np.ndarray, points_3d: np.ndarray) -> np.ndarray:
    """Fill `points` where `labeled` is false from `points_3d`, corrected by the residuals of labeled neighbors."""
    reference = move_jaw_to_silhouette(points_3d)
    radius_px = _NEIGHBORHOOD_RADIUS_RATIO * np.ptp(points_3d[:, :2], axis=0).max()
    distances = np.linalg.norm(reference[:, None] - reference[labeled], axis=2) / radius_px
    weights = 1 / (1 + distances**2) ** 3
    correction = weights @ (points - reference[:, :2])[labeled] / weights.sum(axis=1, keepdims=True)
    return np.where(labeled[:, None], points, reference[:, :2] + correction).astype(np.float32)
