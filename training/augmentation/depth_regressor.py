"""Regresses 3D landmarks from 2D landmarks."""

import numpy as np

from mvface.attributes.head_pose import compute_polynomial_features
from mvface.attributes.landmarks_3d import Landmark3dModel
from mvface.geometry.landmarks import mirror_points
from mvface.geometry.shape_model import ShapeModel, get_face_width_px
from mvface.training.datasets.readers import LabeledFace
from mvface.training.geometry.ridge import fit_ridge
from mvface.training.geometry.shape_pca import build_shape_model
from mvface.training.geometry.transforms import to_model_frame

_MODE_COUNT = 24
_MIN_RESIDUAL_RATIO = 0.7  # of the median residual; bounds the weight of an example


class DepthRegressor:
    """Ridge regression from shape modes to 3D landmarks, trained on those of `faces` that have 3D labels."""

    def __init__(self, faces: list[LabeledFace]) -> None:
        shape_model = build_shape_model([face.points for face in faces], _MODE_COUNT)
        self._model = fit_landmark_3d_model(shape_model, faces, penalty=1e-3)

    def predict_landmarks_3d(self, points: np.ndarray) -> np.ndarray:
        """Return (68, 3) landmarks in the pixels of `points`. Their jaw follows the jawbone, not the silhouette."""
        return self._model.predict_orthographic_points(points).astype(np.float64)


def fit_landmark_3d_model(
    shape_model: ShapeModel, faces: list[LabeledFace], penalty: float, reweighting_count: int = 0
) -> Landmark3dModel:
    """Fit the regression from 2D to 3D landmarks.

    Args:
        shape_model: Provides the basis of the features.
        faces: Those with 3D labels are the examples, each with its mirror image.
        penalty: The L2 penalty per example.
        reweighting_count: The number of refits that weight each example by its inverse squared residual.
    """
    shape_pairs = [(face.points, face.points_3d) for face in faces if face.points_3d is not None]
    feature_rows, target_rows = [], []
    for shape_2d, shape_3d in shape_pairs:
        for points, points_3d in ((shape_2d, shape_3d), (mirror_points(shape_2d), mirror_points(shape_3d))):
            params = shape_model.project_points(points)
            depths = (points_3d[:, 2] - points_3d[:, 2].mean()) / get_face_width_px(params)
            feature_rows.append(compute_polynomial_features(params))
            target_rows.append(np.c_[to_model_frame(params, points_3d[:, :2]), depths].ravel())
    features, targets = np.array(feature_rows), np.array(target_rows)
    weights = fit_ridge(features, targets, penalty)
    for _ in range(reweighting_count):
        residuals = np.linalg.norm(features @ weights - targets, axis=1, keepdims=True)
        gains = 1 / np.maximum(residuals / np.median(residuals), _MIN_RESIDUAL_RATIO)
        weights = fit_ridge(gains * features, gains * targets, penalty)
    return Landmark3dModel(*map(np.ascontiguousarray, (shape_model.mean, shape_model.modes, weights)))
