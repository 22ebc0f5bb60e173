"""Estimates the forward direction: where the driver dwells most."""

import math
from typing import NamedTuple

import numpy as np

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Observation
from mvface.utils.timers import TIME_TOLERANCE_S

_SAMPLE_INTERVAL_S = 0.25
_ESTIMATE_INTERVAL_S = 1.0
_MAX_SAMPLE_COUNT = 1200  # five minutes
_CLUSTER_RADIUS_DEG = 12.0
_MAX_DROP_DEG = 10.0  # a direction this far below forward may be a phone
_MAX_EYE_PITCH_DEG = 15.0  # nobody watches the road with the eyes turned farther up or down
_MIN_RECENT_FRACTION = 0.75
_MIN_LENS_ADVANTAGE_DEG = 10.0

# The columns of a sample. Its attention is its gaze, or its head direction if it has no gaze.
_ATTENTION, _HEAD, _GAZE, _DURATION = slice(0, 2), slice(2, 4), slice(4, 6), 6


class Forward(NamedTuple):
    """The `head` and `gaze` directions of a driver who is watching the road. They differ by a personal offset."""

    head: Direction
    gaze: Direction


class _Cluster(NamedTuple):
    center: np.ndarray
    is_member: np.ndarray  # per sample
    dwell_s: float


class ForwardEstimator:
    """Tracks the densest cluster of the driver's recent directions.

    Attributes:
        forward: The current estimate, or None during the initial calibration.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self.forward: Forward | None = None
        self._settings = settings
        self._samples = np.empty((0, _DURATION + 1))
        self._new_samples: list[tuple[float, ...]] = []
        self._center = np.zeros(2)
        self._unsampled_s = 0.0
        self._next_estimate_delay_s = settings.forward_learning_s

    def add_observation(self, observation: Observation, elapsed_s: float) -> None:
        """Record that the driver held `observation` for `elapsed_s`."""
        self._unsampled_s += elapsed_s
        self._next_estimate_delay_s -= elapsed_s
        is_estimate_due = self._next_estimate_delay_s <= TIME_TOLERANCE_S
        if is_estimate_due or self._unsampled_s >= _SAMPLE_INTERVAL_S:
            are_eyes_open = (observation.eye_openness or 0) >= self._settings.blink_over_above
            head, gaze = observation.direction, observation.gaze if are_eyes_open else None
            self._new_samples.append((*(gaze or head), *head, *(gaze or (math.nan, math.nan)), self._unsampled_s))
            self._unsampled_s = 0.0
        if is_estimate_due:
            self._next_estimate_delay_s = _ESTIMATE_INTERVAL_S
            self._samples = np.concatenate([self._samples, self._new_samples])[-_MAX_SAMPLE_COUNT:]
            self._new_samples.clear()
            self._estimate_forward(self._samples)

    def _estimate_forward(self, samples: np.ndarray) -> None:
        if self.forward is None:
            distances = np.abs(samples[:, None, _ATTENTION] - samples[:, _ATTENTION]).sum(axis=(1, 2))
            cluster = _find_cluster(samples, samples[distances.argmin(), _ATTENTION])  # from the medoid
        else:
            cluster = _find_cluster(samples, self._center)
            if not cluster.is_member[-1]:
                candidate = _find_cluster(samples, samples[-1, _ATTENTION])
                if self._should_replace(cluster, candidate, samples[:, _DURATION]):
                    # Without the old cluster's samples, one long look in that direction cannot restore it.
                    self._samples = samples[~cluster.is_member]
                    cluster = candidate
        if len(members := samples[cluster.is_member]):
            gazes = members[~np.isnan(members[:, _GAZE.start]), _GAZE]
            head = Direction(*np.median(members[:, _HEAD], axis=0).tolist())
            yaw_deg, pitch_deg = np.median(gazes, axis=0).tolist() if len(gazes) else head
            pitch_deg = min(max(pitch_deg, head.pitch_deg - _MAX_EYE_PITCH_DEG), head.pitch_deg + _MAX_EYE_PITCH_DEG)
            self.forward = Forward(head, Direction(yaw_deg, pitch_deg))
            self._center = np.median(members[:, _ATTENTION], axis=0)

    def _should_replace(self, current: _Cluster, candidate: _Cluster, durations_s: np.ndarray) -> bool:
        relearning_s = self._settings.forward_relearning_s
        if candidate.dwell_s < relearning_s:
            return False
        side_deg, drop_deg = current.center - candidate.center
        # Cameras are mounted in front of the driver, so the direction nearer the lens is more plausible.
        is_nearer_lens = math.hypot(*candidate.center) < math.hypot(*current.center) - _MIN_LENS_ADVANTAGE_DEG
        if drop_deg > _MAX_DROP_DEG:
            was_miscalibrated = current.dwell_s < relearning_s and (is_nearer_lens or abs(side_deg) > 2 * drop_deg)
            return was_miscalibrated or not current.dwell_s
        if candidate.dwell_s > current.dwell_s:
            return True
        # A more plausible direction replaces a wrong calibration of any length once it dominates the recent samples.
        is_recent = np.cumsum(durations_s[::-1])[::-1] <= relearning_s / _MIN_RECENT_FRACTION
        dominates = durations_s[is_recent & candidate.is_member].sum() >= relearning_s
        return bool(dominates and (is_nearer_lens or drop_deg < -_MAX_DROP_DEG))


def _find_cluster(samples: np.ndarray, center: np.ndarray) -> _Cluster:
    is_member = np.hypot(*(samples[:, _ATTENTION] - center).T) <= _CLUSTER_RADIUS_DEG
    return _Cluster(center, is_member, float(samples[is_member, _DURATION].sum()))
