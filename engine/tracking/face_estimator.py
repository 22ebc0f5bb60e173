"""Turns aligned faces into `Face` results. `Tracker`, `fit` and the warm-up all call it, so new outputs go here."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.attributes.mouth import compute_mouth_opening
from mvface.face import Face
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.pose_regions import get_region_with_hysteresis
from mvface.geometry.shape_model import get_face_width_px, to_image_frame
from mvface.model_bundle import ModelBundle
from mvface.tracking.config import TrackerConfig
from mvface.tracking.eye_estimator import EyeEstimator, EyeResults
from mvface.tracking.one_euro_filter import LandmarkFilter, PoseFilter


@dataclass(eq=False)
class FaceState:
    """What the estimator remembers about one person between frames.

    Attributes:
        face_id: The id that is reported.
        region: The last reported pose region.
        eyes: Holds each eye's baseline and the gaze filter, which restarts together with `filters`.
        filters: The temporal filters. None until the first frame of a track.
    """

    face_id: int
    region: int | None = None
    eyes: EyeEstimator = field(default_factory=EyeEstimator)
    filters: tuple[LandmarkFilter, PoseFilter] | None = None

    def reset_filters(self) -> None:
        """Discard the temporal filters after a discontinuity, and keep the per-person calibration."""
        self.filters = None


@dataclass(frozen=True)
class FaceEstimator:
    """Computes every per-face output from the fits of one frame."""

    models: ModelBundle

    def estimate_faces(
        self,
        fits: Sequence[Fit],
        states: Sequence[FaceState],
        image: np.ndarray,
        config: TrackerConfig,
        elapsed_s: float = 0.0,
    ) -> list[Face]:
        """Return a `Face` for each fit. Each network runs once, on all the faces.

        Args:
            fits: The aligned faces.
            states: The state of each, which is updated.
            image: The frame at full resolution.
            config: Supplies the focal length and the smoothing strength.
            elapsed_s: Time since the previous frame. Filters restart unless it is positive.
        """
        if not fits:
            return []
        models, intrinsics = self.models, CameraIntrinsics.from_image(image, config.focal_px)
        head_poses = [models.pose.estimate_pose(fit, intrinsics) for fit in fits]
        eye_measurements = models.eyes.measure_eyes(image, fits, head_poses) if models.eyes else None
        strength, faces = float(config.smoothing), []
        for index, (fit, state) in enumerate(zip(fits, states, strict=True)):
            face_elapsed_s = elapsed_s if state.filters else 0.0
            model_points = models.shape.close_small_gaps(fit.model_points + models.annotation_bias)
            raw_landmarks = to_image_frame(fit.params, model_points)
            raw_pose, raw_position_mm, mm_per_unit = head_poses[index]
            if state.filters and strength > 0 and elapsed_s > 0:
                landmark_filter, pose_filter = state.filters
                landmarks = landmark_filter.filter_points(
                    raw_landmarks, elapsed_s, get_face_width_px(fit.params), strength
                )
                pose, position_mm = pose_filter.filter_pose(raw_pose, raw_position_mm, elapsed_s, strength)
            else:
                state.filters = LandmarkFilter(raw_landmarks), PoseFilter(raw_pose, raw_position_mm)
                landmarks, pose, position_mm = raw_landmarks.copy(), raw_pose, raw_position_mm
            region_position = models.regions.get_position(fit.params)
            state.region = get_region_with_hysteresis(*region_position, state.region)
            if eye_measurements is not None:
                eyes = state.eyes.estimate_eyes(eye_measurements[index], landmarks, face_elapsed_s, strength)
            else:
                eyes = EyeResults()
            landmarks_3d = None
            if models.landmarks_3d:
                landmarks_3d = models.landmarks_3d.estimate_landmarks_3d(landmarks, position_mm.z, intrinsics)
            face = Face(
                id=state.face_id,
                confidence=fit.confidence,
                region=state.region,
                region_position=region_position,
                landmarks=landmarks,
                raw_landmarks=raw_landmarks,
                point_confidence=fit.point_confidence,
                pose=pose,
                raw_pose=raw_pose,
                position_mm=position_mm,
                raw_position_mm=raw_position_mm,
                eye_openness=eyes.eye_openness,
                mouth_opening=compute_mouth_opening(model_points, mm_per_unit),
                gaze=eyes.gaze,
                left_eye=eyes.left_eye,
                right_eye=eyes.right_eye,
                landmarks_3d=landmarks_3d,
                action_units=models.action_units.estimate_action_units(fit) if models.action_units else None,
            )
            faces.append(face)
        return faces
