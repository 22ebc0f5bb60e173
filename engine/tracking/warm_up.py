"""Runs every kernel once, so that the first face in a live stream does not wait for the JIT compiler.

The functions compile separate kernels, so two processes can divide them.
"""

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.alignment.method import Method
from mvface.detection.score_map import warm_up_change_detection
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import compute_max_displacement, compute_rigid_displacement
from mvface.imaging.face_roi import FaceRoi
from mvface.model_bundle import ModelBundle
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.tracking.face_estimator import FaceEstimator
from mvface.tracking.identity import Appearance, Identity
from mvface.tracking.scene_change import SceneChangeDetector
from mvface.tracking.track import Track

_IMAGE = np.zeros((96, 96), np.uint8)
_BOX = (8, 8, 88, 88)


def warm_up_cascade(models: ModelBundle) -> None:
    """Run the detector, the cascade, the per-face estimator and the track's kernels."""
    models.detector.detect_near_box(_IMAGE, _BOX)
    warm_up_change_detection()
    SceneChangeDetector().detect_abrupt_change(_IMAGE, follows_cut=False)
    fit = models.aligner.initialize_fit(_IMAGE, _BOX)
    fit = fit.replace_params(models.shape, models.shape.initialize_from_box(_BOX))
    appearance = Appearance.from_fit(fit)
    identity = Identity(0, appearance, 0.0, models.signature_basis)
    identity.compute_gallery_distance(appearance)
    for _ in range(2):  # the temporal filters run from the second frame on
        FaceEstimator(models).estimate_faces([fit], [identity.face_state], _IMAGE, DEFAULT_CONFIG, 1.0)
    _, predicted_params = Track(fit, appearance, identity).predict_estimate(_IMAGE, 1.0)
    compute_rigid_displacement(fit.params, predicted_params)
    compute_max_displacement(fit.model_points, fit.model_points)


def warm_up_forests(models: ModelBundle, method: str) -> None:
    """Load the forests that `method` uses, and run the CLM search."""
    if method == Method.SMR or not models.clm.level_loaders:
        return
    fit = _create_mean_fit(models)
    for forests in models.clm.levels if method == Method.CLM else [models.clm.coarse_level]:
        models.clm.search_level(forests, fit.roi, fit.params)


def warm_up_attributes(models: ModelBundle) -> None:
    """Run the 3D landmark and action unit models without the cascade. `warm_up_cascade` runs them too."""
    if models.landmarks_3d:
        models.landmarks_3d.estimate_landmarks_3d(models.shape.mean, 1.0, CameraIntrinsics.from_image(_IMAGE, None))
    if models.action_units:
        models.action_units.estimate_action_units(_create_mean_fit(models))


def _create_mean_fit(models: ModelBundle) -> Fit:
    params = models.shape.initialize_from_box(_BOX)
    return Fit(params, models.shape.mean, 1.0, np.ones(LANDMARK_COUNT, np.float32), FaceRoi(_IMAGE, params, 1.0))
