"""Pseudo-labels for 3D landmarks and head pose, from fitting a generic rigid head to the 2D landmarks."""

from dataclasses import replace

import numpy as np

from mvface.geometry.landmarks import (
    CHIN,
    INNER_LIPS,
    JAW,
    LANDMARK_COUNT,
    MIRROR_INDICES,
    NOSE_BASE,
    NOSE_BRIDGE,
    OUTER_LIPS,
    RIGHT_BROW,
    RIGHT_EYE,
)
from mvface.training.datasets.readers import LabeledFace
from mvface.training.geometry.shape_pca import compute_mean_shape
from mvface.training.geometry.transforms import flip_depth_axis, matrix_to_euler

# Approximate z (toward the camera) of the midline and the subject's right half, in percent of the face width.
_DEPTHS_PERCENT = {
    JAW[: CHIN + 1]: (-55, -53, -51, -47, -39, -28, -16, -5, -2),
    RIGHT_BROW: (-13, -5, 0, 3, 4),
    NOSE_BRIDGE: (4, 10, 16, 18),
    NOSE_BASE[:3]: (4, 7, 8),
    RIGHT_EYE: (-11, -6, -6, -6, -5, -7),
    OUTER_LIPS[:4]: (-5, 2, 6, 7),  # upper lip
    OUTER_LIPS[-3:]: (5, 4, 1),  # lower lip
    INNER_LIPS[:3]: (-5, 4, 5),
    INNER_LIPS[-2:]: (4, 3),
}
# Landmarks that are fixed on the skin. The rest of the jaw follows the silhouette as the head rotates.
_RIGID_LANDMARKS = np.r_[CHIN - 1 : CHIN + 2, len(JAW) : LANDMARK_COUNT]


def add_pseudo_3d_labels(faces: list[LabeledFace]) -> list[LabeledFace]:
    """Return copies of `faces` with estimated `points_3d` and `pitch_yaw_roll_deg`."""
    depths = np.zeros(LANDMARK_COUNT)
    for group, depths_percent in _DEPTHS_PERCENT.items():
        indices = list(group)
        depths[indices] = depths[MIRROR_INDICES[indices]] = np.divide(depths_percent, 100)
    generic_head = np.c_[compute_mean_shape([face.points for face in faces]), depths]
    generic_head -= generic_head[_RIGID_LANDMARKS].mean(axis=0)
    return [_fit_generic_head(face, generic_head) for face in faces]


def _fit_generic_head(face: LabeledFace, generic_head: np.ndarray) -> LabeledFace:
    """Fit an affine camera by least squares, and reduce it to the nearest scaled rotation."""
    observed = face.points[_RIGID_LANDMARKS]
    projection = np.linalg.lstsq(generic_head[_RIGID_LANDMARKS], observed - observed.mean(axis=0))[0].T
    left_vectors, scales, right_vectors = np.linalg.svd(projection, full_matrices=False)
    rotation_rows = left_vectors @ right_vectors
    rotation = np.r_[rotation_rows, [np.cross(*rotation_rows)]]
    points_3d = scales.mean() * generic_head @ rotation.T + np.r_[observed.mean(axis=0), 0]
    points_3d[_RIGID_LANDMARKS, :2] = observed
    angles_deg = np.array(matrix_to_euler(flip_depth_axis(rotation)))
    return replace(face, points_3d=points_3d, pitch_yaw_roll_deg=angles_deg)
