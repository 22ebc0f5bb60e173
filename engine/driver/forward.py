"""Estimates the forward direction, where the driver dwells most, and how far it can be trusted."""

import math

import numpy as np

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Forward

_SAMPLE_INTERVAL_S = 0.25
_MAX_SAMPLE_COUNT = 1200  # five minutes
_CLUSTER_RADIUS_DEG = 12.0
_PHONE_RATIO = 5  # a lower direction may be a phone, so it needs this many times the dwell of forward
_CONFIRMATION_RATIO = 1.25  # of `forward_learning_s`, so that a glance of that length at the start is not confirmed


class ForwardEstimator:
    """Tracks the densest cluster of the driver's recent looks, each a pair of head and gaze directions.

    Attributes:
        forward: The current estimate, or None before the first sample.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self.forward: Forward | None = None
        self._settings = settings
        self._samples = np.empty((0, 5))  # head yaw and pitch, gaze yaw and pitch, duration
        self._support_s = 0.0  # the largest lead that `forward` has had over all distant directions together
        self._stare_direction, self._stare_s, self._unsampled_s = Direction(0, 0), 0.0, 0.0

    def compute_confidence(self, look: Forward) -> float:
        """Return from 0 to 1 how well `forward` is supported against `look`. At 1, it is confirmed."""
        required_s = self._settings.forward_learning_s * _CONFIRMATION_RATIO
        # Cameras face the driver, so a relaxed look near the lens may be the road, unless it is lower, as a phone is.
        forward = self.forward or look
        if look.lens_angle_deg < forward.lens_angle_deg - _CLUSTER_RADIUS_DEG and not _is_lower(look, forward):
            required_s = max(required_s, self._settings.forward_relearning_s)
        return min(self._support_s / required_s, 1.0)

    def add_look(self, look: Forward, elapsed_s: float) -> None:
        """Record that the driver held `look` for `elapsed_s`."""
        if math.dist(look.gaze, self._stare_direction) > 2 * _CLUSTER_RADIUS_DEG:
            self._stare_direction, self._stare_s = look.gaze, 0.0
        self._stare_s, self._unsampled_s = self._stare_s + elapsed_s, self._unsampled_s + elapsed_s
        if self._unsampled_s < _SAMPLE_INTERVAL_S:
            return
        sample, self._unsampled_s = (*look.head, *look.gaze, self._unsampled_s), 0.0
        settings, forward, is_confirmed = self._settings, self.forward or look, self.compute_confidence(look) == 1
        is_rival = math.dist(look.gaze, forward.gaze) > _CLUSTER_RADIUS_DEG
        if is_confirmed and is_rival and self._stare_s > settings.long_distraction_s:
            return  # a stare is no evidence, whereas a driver returns to the road again and again
        self._samples = samples = np.vstack([self._samples[-_MAX_SAMPLE_COUNT:], sample])
        durations_s = samples[:, 4]
        distances, rival_distances = (np.hypot(*(samples[:, 2:4] - center.gaze).T) for center in (forward, look))
        dwell_s, rival_dwell_s = (durations_s @ (row <= _CLUSTER_RADIUS_DEG) for row in (distances, rival_distances))
        if is_confirmed:
            dwell_s = max(dwell_s * (_PHONE_RATIO if _is_lower(look, forward) else 1), settings.forward_relearning_s)
        if is_rival and rival_dwell_s > dwell_s:
            distances, self._support_s = rival_distances, 0.0
        if (is_member := distances <= _CLUSTER_RADIUS_DEG).any():
            angles = np.median(samples[is_member, :4], axis=0).tolist()
            self.forward = Forward(Direction(*angles[:2]), Direction(*angles[2:]))
            lead_s = durations_s @ is_member - durations_s @ (distances > 2 * _CLUSTER_RADIUS_DEG)
            self._support_s = max(self._support_s, float(lead_s))


def _is_lower(look: Forward, forward: Forward) -> bool:
    return look.gaze.pitch_deg < forward.gaze.pitch_deg - _CLUSTER_RADIUS_DEG
