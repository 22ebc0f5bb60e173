"""One face, tracked through consecutive frames."""

import math

import numpy as np

from mvface.alignment.aligner import Aligner
from mvface.alignment.cascade import TRACKING_ROI_RADIUS_RATIO, Fit, InitialEstimate
from mvface.geometry.landmarks import Box, compute_bounding_box, get_center_and_size
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, get_face_width_px
from mvface.imaging.face_roi import FaceRoi
from mvface.tracking.identity import Appearance, Identity
from mvface.tracking.initialization import is_in_view
from mvface.utils.jit import jit_kernel

_REINIT_CONFIDENCE = 0.5  # below this the cascade also runs from the last box, and the better fit is kept
_TRUSTED_REINIT_CONFIDENCE = 0.9  # a reinitialized fit that reaches this is kept, whatever the tracked fit's confidence
_LOST_CONFIDENCE = 0.15
# Drop a track after this long below _REINIT_CONFIDENCE. Otherwise a false positive occupies a `max_faces` slot.
_LOW_CONFIDENCE_TIMEOUT_S = 1.0
# Frame after frame, the fine stages can move a brow onto a fringe or a jaw onto a collar, at an unchanged confidence.
# The coarse stages see the whole face, so a fit from the mean shape is compared at growing intervals. If the two differ
# by more than _MAX_DRIFT face widths, it replaces the tracked fit in every frame for _REINIT_DURATION_S.
_MIN_CHECK_INTERVAL_S, _MAX_CHECK_INTERVAL_S = 0.15, 1.2
_MAX_DRIFT = 0.011
_REINIT_DURATION_S = 2.0
# In mean point confidence. A drifted fit scores slightly higher; a reinitialization that occlusion misleads, far lower.
_CONFIDENCE_TOLERANCE = 0.05
_MAX_PREDICTION_S = 0.25
_MAX_UPRIGHT_ROLL_RAD = math.radians(25)
_VELOCITY_GAIN = np.array([0.5, 0.5, 0.8, 0.8], np.float32)  # scale and rotation are noisier than translation


class Track:
    """A tracked face.

    Attributes:
        fit: Its alignment in the latest frame.
        appearance: Its appearance in the latest frame.
        identity: The person, who holds the id and the state that outlives the track.
    """

    def __init__(self, fit: Fit, appearance: Appearance, identity: Identity) -> None:
        self.fit, self.appearance, self.identity = fit, appearance, identity
        self._previous_params, self._previous_interval_s = fit.params, 1.0  # zero velocity
        self._low_confidence_s = 0.0
        self._check_interval_s = self._time_to_check_s = _MIN_CHECK_INTERVAL_S
        self._reinit_remaining_s = 0.0

    @property
    def box(self) -> Box:
        return compute_bounding_box(self.fit.points)

    @property
    def width_px(self) -> float:
        return get_face_width_px(self.fit.params)

    def predict_estimate(self, image: np.ndarray, elapsed_s: float) -> InitialEstimate:
        """Return the constant-velocity prediction for `image`, which is `elapsed_s` after the latest frame."""
        step_count = elapsed_s / self._previous_interval_s if 0 < elapsed_s <= _MAX_PREDICTION_S else 0.0
        params = _extrapolate_similarity(self._previous_params, self.fit.params, step_count)
        return FaceRoi(image, params, TRACKING_ROI_RADIUS_RATIO, skip_rows=True), params

    def update_fit(self, fit: Fit, image: np.ndarray, elapsed_s: float, aligner: Aligner, method: str) -> bool:
        """Accept `fit`, the refined prediction, or a better fit from `aligner`. Returns False if the face is lost."""
        # After a seek the head may have turned beyond the fine stages' range, although their confidence stays high.
        is_continuous = 0 < elapsed_s <= _MAX_PREDICTION_S and fit.confidence >= _REINIT_CONFIDENCE
        if not is_continuous:
            reinitialized = _reinitialize_fit(self.fit, image, aligner)
            if not reinitialized.confidence < min(_TRUSTED_REINIT_CONFIDENCE, fit.confidence):
                fit = reinitialized
        elif aligner.is_cascade_method(method):
            fit = self._correct_drift(fit, image, elapsed_s, aligner)
        if fit.confidence >= _REINIT_CONFIDENCE:
            self._low_confidence_s = 0.0
        else:
            self._low_confidence_s += abs(elapsed_s)
        is_face = fit.confidence >= _LOST_CONFIDENCE and is_in_view(fit.params, image)
        if not is_face or self._low_confidence_s > _LOW_CONFIDENCE_TIMEOUT_S:
            return False
        if is_continuous:
            self._previous_params, self._previous_interval_s = self.fit.params, elapsed_s
        else:
            self._previous_params, self._previous_interval_s = fit.params, 1.0
        self.fit, self.appearance = fit, Appearance.from_fit(fit)
        return True

    def _correct_drift(self, fit: Fit, image: np.ndarray, elapsed_s: float, aligner: Aligner) -> Fit:
        """Return the tracked `fit`, or a reinitialized one if this face has drifted recently."""
        self._time_to_check_s -= elapsed_s
        self._reinit_remaining_s -= elapsed_s
        if self._time_to_check_s > 0 and self._reinit_remaining_s <= 0:
            return fit
        reinitialized = _reinitialize_fit(fit, image, aligner)
        drift = np.linalg.norm(reinitialized.points - fit.points, axis=1).mean() / self.width_px
        if (fit.point_confidence - reinitialized.point_confidence).mean() > _CONFIDENCE_TOLERANCE:
            self._reinit_remaining_s = 0.0
        elif drift > _MAX_DRIFT:
            self._reinit_remaining_s = _REINIT_DURATION_S
        is_drifting = self._reinit_remaining_s > 0
        interval_s = _MIN_CHECK_INTERVAL_S if is_drifting else min(2 * self._check_interval_s, _MAX_CHECK_INTERVAL_S)
        self._check_interval_s = self._time_to_check_s = interval_s
        return reinitialized if is_drifting else fit


def _reinitialize_fit(fit: Fit, image: np.ndarray, aligner: Aligner) -> Fit:
    """Run the cascade from the mean shape at the position of `fit`, and at its roll if that is large."""
    box, roll_rad = compute_bounding_box(fit.points), math.atan2(fit.params[1], fit.params[0])
    if abs(roll_rad) <= _MAX_UPRIGHT_ROLL_RAD:
        return aligner.initialize_fit(image, box)
    x, y, _ = get_center_and_size(box)
    radius_px = get_face_width_px(fit.params) * get_center_and_size(compute_bounding_box(fit.model_points))[2] / 2
    return aligner.initialize_fit(image, (x - radius_px, y - radius_px, x + radius_px, y + radius_px), roll_rad)


@jit_kernel
def _extrapolate_similarity(previous: np.ndarray, params: np.ndarray, step_count: float) -> np.ndarray:
    predicted = params.copy()
    for i in range(SIMILARITY_PARAM_COUNT):
        predicted[i] += step_count * _VELOCITY_GAIN[i] * (params[i] - previous[i])
    return predicted
