"""Remembers the proposals that the cascade rejected, so that a static false positive is not fitted in every scan."""

import math
from dataclasses import dataclass

from mvface.detection.detector import Detection
from mvface.geometry.landmarks import get_center_and_size

_MAX_BACKOFF_S = 2.0
_EXPIRY_S = 4.0
_MATCH_DISTANCE_RATIO = 0.25  # of the box size, over center and size together
_MATCH_ROLL_RAD = math.radians(30)
_RETRY_SCORE_INCREASE = 0.15  # a proposal whose score rises this much may be a new object
_ALWAYS_RETRY_SCORE = 0.9  # probably a face that is momentarily blurred or occluded


@dataclass
class _Rejection:
    detection: Detection
    first_time_s: float
    last_time_s: float

    def matches_detection(self, detection: Detection) -> bool:
        if abs(detection.roll_rad - self.detection.roll_rad) > _MATCH_ROLL_RAD:
            return False
        rejected_box = get_center_and_size(self.detection.box)
        return math.dist(get_center_and_size(detection.box), rejected_box) < _MATCH_DISTANCE_RATIO * rejected_box[2]


class RejectionCache:
    """Exponential backoff for rejected detections: the retry delay is the time since the first rejection, up to 2 s."""

    def __init__(self) -> None:
        self._rejections: list[_Rejection] = []
        self._time_s = 0.0

    def set_time(self, time_s: float) -> None:
        """Set the current time to `time_s`, and remove the expired entries."""
        self._time_s = time_s
        self._rejections = [entry for entry in self._rejections if 0 <= time_s - entry.last_time_s < _EXPIRY_S]

    def is_in_backoff(self, detection: Detection) -> bool:
        """Return whether `detection` should be skipped at the current time."""
        return any(
            entry.matches_detection(detection)
            and detection.score < min(entry.detection.score + _RETRY_SCORE_INCREASE, _ALWAYS_RETRY_SCORE)
            and self._time_s - entry.last_time_s <= min(entry.last_time_s - entry.first_time_s, _MAX_BACKOFF_S)
            for entry in self._rejections
        )

    def add_rejection(self, detection: Detection) -> None:
        """Record that `detection` was rejected at the current time."""
        for entry in self._rejections:
            if entry.matches_detection(detection):
                entry.detection, entry.last_time_s = detection, self._time_s
                return
        self._rejections.append(_Rejection(detection, self._time_s, self._time_s))
