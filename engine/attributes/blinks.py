"""Detects blinks in a sequence of eye openness values."""

from typing import NamedTuple

from mvface.face import CLOSED_OPENNESS
from mvface.utils.running_mean import RunningMeanGain
from mvface.utils.timers import TIME_TOLERANCE_S, ConditionTimer, Interval

# A partial blink never reaches the closed state. It can be told from noise only if the mean openness before it is this
# high. On the training subjects' clips, clean and degraded, this adds about 0.01 to the F1 score.
_MIN_STEADY_OPENNESS = 0.95
_MEAN_TIME_CONSTANT_S = 0.5


class BlinkThresholds(NamedTuple):
    """What counts as a blink, in the units of `Face.eye_openness`.

    Attributes:
        start_below: A blink starts below this openness.
        end_above: It ends at this openness.
        closed_below: It must reach this openness, unless the eyes were steadily open before it.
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
        self._is_confirmed = False  # whether the current dip is a blink
        self._mean_openness, self._mean_gain = 1.0, RunningMeanGain(_MEAN_TIME_CONSTANT_S)
        self._time_s: float | None = None

    def update(self, eye_openness: float | None, time_s: float) -> Interval | None:
        """Record `eye_openness` (None if unknown) at `time_s`. Return the blink that this ends, if any."""
        thresholds, was_open = self._thresholds, self._was_open
        self._was_open = eye_openness is not None and eye_openness >= thresholds.start_below
        if eye_openness is None:
            self._timer.update(False, time_s)
            return None
        is_active = self._timer.is_active
        if not is_active:
            self._is_confirmed = self._mean_openness >= _MIN_STEADY_OPENNESS
        self._is_confirmed |= eye_openness <= thresholds.closed_below
        if self._time_s is not None and time_s > self._time_s:
            gain = self._mean_gain.advance_time(time_s - self._time_s)
            self._mean_openness += gain * (eye_openness - self._mean_openness)
        self._time_s = time_s
        is_blinking = eye_openness < thresholds.end_above if is_active else was_open and not self._was_open
        interval = self._timer.update(is_blinking, time_s)
        is_short = interval is not None and interval.duration_s < thresholds.max_duration_s - TIME_TOLERANCE_S
        return interval if is_short and self._is_confirmed else None
