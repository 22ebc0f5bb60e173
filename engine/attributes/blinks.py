"""Detects blinks in a sequence of eye openness values."""

from typing import NamedTuple

from mvface.utils.running_mean import RunningMeanGain
from mvface.utils.timers import TIME_TOLERANCE_S, ConditionTimer, Interval

# The openness of small or deep-set eyes is low and noisy, so their blinks must be deeper than `start_below`.
_DEPTH_PER_DEFICIT = 3.0  # times the mean shortfall from fully open
_MAX_DEFICIT = 0.5  # keeps the blinks themselves from dominating that mean
_DEFICIT_TIME_CONSTANT_S = 3.0


class BlinkThresholds(NamedTuple):
    """What counts as a blink, in the units of `Face.eye_openness`.

    Attributes:
        start_below: A blink starts below this openness.
        end_above: It ends at this openness.
        closed_below: A blink that reaches this openness is always deep enough.
        max_duration_s: A longer closure is not a blink.
    """

    start_below: float = 0.7
    end_above: float = 0.8
    closed_below: float = 0.2
    max_duration_s: float = 1.0


class BlinkDetector:
    """Reports each blink whose start and end were both observed."""

    def __init__(self, thresholds: BlinkThresholds) -> None:
        self._thresholds = thresholds
        self._timer = ConditionTimer()
        self._was_open = False
        self._min_openness = self._required_openness = 1.0  # of the current blink
        self._mean_deficit = 0.0
        self._deficit_gain = RunningMeanGain(_DEFICIT_TIME_CONSTANT_S)
        self._time_s: float | None = None

    def update(self, eye_openness: float | None, time_s: float) -> Interval | None:
        """Record `eye_openness` (None if unknown) at `time_s`. Return the blink that this ends, if any."""
        thresholds, was_open = self._thresholds, self._was_open
        self._was_open = eye_openness is not None and eye_openness >= thresholds.start_below
        if eye_openness is None:
            self._timer.update(False, time_s)
            return None
        if self._timer.is_active:
            self._min_openness = min(self._min_openness, eye_openness)
            interval = self._timer.update(eye_openness < thresholds.end_above, time_s)
        else:
            self._min_openness = eye_openness
            self._required_openness = max(1 - _DEPTH_PER_DEFICIT * self._mean_deficit, thresholds.closed_below)
            interval = self._timer.update(was_open and not self._was_open, time_s)
        self._update_mean_deficit(eye_openness, time_s)
        if interval is None or interval.duration_s >= thresholds.max_duration_s - TIME_TOLERANCE_S:
            return None
        return interval if self._min_openness <= self._required_openness else None

    def _update_mean_deficit(self, eye_openness: float, time_s: float) -> None:
        if self._time_s is not None and (elapsed_s := time_s - self._time_s) > 0:
            gain = self._deficit_gain.advance_time(elapsed_s)
            self._mean_deficit += gain * (min(1 - eye_openness, _MAX_DEFICIT) - self._mean_deficit)
        self._time_s = time_s
