"""Detects blinks in a sequence of eye openness values."""

from typing import NamedTuple

from mvface.face import CLOSED_OPENNESS
from mvface.utils.timers import TIME_TOLERANCE_S, ConditionTimer, Interval


class BlinkThresholds(NamedTuple):
    """What counts as a blink, in the units of `Face.eye_openness`.

    Attributes:
        start_below: A blink starts below this openness.
        end_above: It ends at this openness.
        closed_below: It must reach this openness.
        max_duration_s: A longer closure is not a blink.
    """

    start_below: float = 0.7
    end_above: float = 0.8
    closed_below: float = CLOSED_OPENNESS
    max_duration_s: float = 1.0


class BlinkDetector:
    """Reports each blink whose start and end were both observed."""

    def __init__(self, thresholds: BlinkThresholds) -> None:
        self._thresholds = thresholds
        self._timer = ConditionTimer()
        self._was_open = False
        self._has_closed = False  # in the current blink

    def update(self, eye_openness: float | None, time_s: float) -> Interval | None:
        """Record `eye_openness` (None if unknown) at `time_s`. Return the blink that this ends, if any."""
        thresholds, was_open = self._thresholds, self._was_open
        self._was_open = eye_openness is not None and eye_openness >= thresholds.start_below
        if eye_openness is None:
            self._timer.update(False, time_s)
            return None
        is_active = self._timer.is_active
        self._has_closed = (is_active and self._has_closed) or eye_openness <= thresholds.closed_below
        is_blinking = eye_openness < thresholds.end_above if is_active else was_open and not self._was_open
        interval = self._timer.update(is_blinking, time_s)
        is_short = interval is not None and interval.duration_s < thresholds.max_duration_s - TIME_TOLERANCE_S
        return interval if is_short and self._has_closed else None
