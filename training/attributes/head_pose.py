"""Regresses head pose from shape params, using labeled angles: the region map and the pose model."""

from dataclasses import replace

import numpy as np

from mvface.attributes.head_pose import OUTER_EYE_CORNER_DISTANCE_MM, PoseModel, compute_polynomial_features
from mvface.geometry.landmarks import BROWS, INNER_EYE_CORNERS, NOSE_BRIDGE, OUTER_EYE_CORNERS, mirror_points
from mvface.geometry.pose_regions import FRONT_HALF_WIDTHS_DEG, RegionMap
from mvface.geometry.rotation import euler_to_matrix
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, get_face_width_px
from mvface.training.augmentation.expressions import sample_yawn
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.nme import get_points_3d
from mvface.training.geometry.distances import compute_interocular_distance
from mvface.training.geometry.head_geometry import compute_head_axes
from mvface.training.geometry.ridge import fit_ridge
from mvface.training.geometry.transforms import flip_depth_axis, to_model_frame

POSE_MODE_COUNT = 12  # the largest modes determine head pose; the others would only add jitter to the region
_MAX_LINEAR_YAW_DEG = 50
_RIGID_LANDMARKS = [*OUTER_EYE_CORNERS, *INNER_EYE_CORNERS, *NOSE_BRIDGE]  # no expression moves them
_MAX_ADDED_LIP_GAP, _BROW_SHIFT_STD = 0.85, 0.06  # in eye distances
_MIRRORED_ANGLE_SIGNS = (1, -1, -1)  # pitch, yaw, roll


def build_region_map(model: ShapeModel, faces: list[LabeledFace]) -> RegionMap:
    """Identify the yaw and pitch directions in the modes of `model`, by regression on the head poses of `faces`.

    PCA isolates yaw in one mode but splits pitch over two, mixed with mouth opening, so each direction is a weighted
    sum of the largest modes. The mean shape is the center of the map.
    """
    params, rotations = _collect_params_and_rotations(model, faces)
    # The map's axes follow the image's: the forward vector's deflection to the right, and downward.
    deflections_deg = np.degrees(np.arcsin(rotations[:, :2, 2]))
    is_linear = np.abs(deflections_deg[:, 0]) < _MAX_LINEAR_YAW_DEG
    inputs = np.c_[np.ones(len(params)), params[:, SIMILARITY_PARAM_COUNT : SIMILARITY_PARAM_COUNT + POSE_MODE_COUNT]]
    weights = fit_ridge(inputs[is_linear], deflections_deg[is_linear] / FRONT_HALF_WIDTHS_DEG, penalty=2e-3)
    return RegionMap(np.ascontiguousarray(weights[1:].T))


def build_pose_model(model: ShapeModel, faces: list[LabeledFace]) -> PoseModel:
    """Regress the head's axes, center and scale from the params of `model`, on those of `faces` with a head pose."""
    faces, rng = [face for face in faces if face.has_pose], np.random.default_rng(0)
    faces += [_change_expression(face, rng) for face in faces[::2]]
    params, rotations = _collect_params_and_rotations(model, faces)
    shapes_3d = [shape for face in faces for shape in (get_points_3d(face), mirror_points(get_points_3d(face)))]
    targets = np.c_[rotations[:, :, 0], rotations[:, :, 1], _compute_centers_and_scales(params, np.array(shapes_3d))]
    features = np.array([compute_polynomial_features(face_params) for face_params in params])
    return PoseModel(model, fit_ridge(features, targets, penalty=2e-4))


def _change_expression(face: LabeledFace, rng: np.random.Generator) -> LabeledFace:
    """Return `face` with its jaw dropped and its brows moved. Otherwise a long face would read as a near one."""
    points_3d = get_points_3d(face)
    axes = compute_head_axes(points_3d)
    displacements = sample_yawn(points_3d, axes, rng.uniform(0, _MAX_ADDED_LIP_GAP), rng)
    displacements[BROWS] += rng.normal(0, _BROW_SHIFT_STD) * compute_interocular_distance(points_3d) * axes[1]
    return replace(face, points=face.points + displacements[:, :2], points_3d=points_3d + displacements)


def _collect_params_and_rotations(model: ShapeModel, faces: list[LabeledFace]) -> tuple[np.ndarray, np.ndarray]:
    """Return the params and the model-frame rotation (z toward the camera) of each face and of its mirror image."""
    shapes, angles_deg = [], []
    for face in faces:
        if face.has_pose:
            assert face.pitch_yaw_roll_deg is not None
            shapes += [face.points, mirror_points(face.points)]
            angles_deg += [face.pitch_yaw_roll_deg, face.pitch_yaw_roll_deg * _MIRRORED_ANGLE_SIGNS]
    params = np.array([model.project_points(shape) for shape in shapes])
    similarity_rolls_deg = np.degrees(np.arctan2(params[:, 1], params[:, 0]).astype(np.float64))
    rotations = [
        euler_to_matrix((0, 0, -roll_deg)) @ euler_to_matrix(angles)
        for roll_deg, angles in zip(similarity_rolls_deg, np.array(angles_deg), strict=True)
    ]
    return params, flip_depth_axis(np.array(rotations))


def _compute_centers_and_scales(params: np.ndarray, shapes_3d: np.ndarray) -> np.ndarray:
    """Return each head's center in the model frame, and the logarithm of its millimeters per model unit.

    Head size is the RMS radius of the rigid 3D landmarks, which is invariant to rotation and expression.
    """
    centers = to_model_frame(params, shapes_3d[..., :2].mean(axis=1, keepdims=True))[:, 0]
    radii_px = np.sqrt(shapes_3d[:, _RIGID_LANDMARKS].var(axis=1).sum(axis=1))
    right_corner, left_corner = OUTER_EYE_CORNERS
    eye_distances_px = np.linalg.norm(shapes_3d[:, right_corner] - shapes_3d[:, left_corner], axis=1)
    radius_mm = OUTER_EYE_CORNER_DISTANCE_MM * np.median(radii_px / eye_distances_px)
    face_widths_px = [get_face_width_px(face_params) for face_params in params]
    return np.c_[centers, np.log(radius_mm / radii_px * face_widths_px)]
