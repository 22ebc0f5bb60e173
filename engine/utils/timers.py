"""Measures durations and gaps in a sequence of timestamped frames."""

from collections import deque
from typing import NamedTuple

TIME_TOLERANCE_S = 1e-9  # absorbs rounding error when a duration is compared with a threshold
MIN_FRAME_GAP_S = 1.5
_MAX_REGULAR_INTERVAL_RATIO = 2.5  # of the previous interval, so that a slow source may still drop one frame


def is_frame_gap(interval_s: float, previous_interval_s: float, min_gap_s: float = MIN_FRAME_GAP_S) -> bool:
    """Return whether `interval_s` between two frames is an outage or a seek, as opposed to a low frame rate."""
    return not 0 <= interval_s <= max(min_gap_s, _MAX_REGULAR_INTERVAL_RATIO * previous_interval_s)


class Interval(NamedTuple):
    """The time from `start_s` to `end_s`."""

    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Trigger(NamedTuple):
    """A threshold that was reached at `start_s`, by a condition that began at `onset_s`."""

    start_s: float
    onset_s: float


class ConditionTimer:
    """Measures how long a condition has been continuously true.

    Args:
        dropout_s: How long the condition may be unknown without ending the interval.

    Attributes:
        start_s: Start time of the current interval, or None if the timer is inactive.
    """

    def __init__(self, dropout_s: float = 0.0) -> None:
        self.start_s: float | None = None
        self._dropout_s = dropout_s
        self._dropout_start_s: float | None = None

    @property
    def is_active(self) -> bool:
        return self.start_s is not None

    def update(self, condition: bool | None, time_s: float) -> Interval | None:
        """Record `condition` (None if unknown) at `time_s`. Return the interval that this ends, if any."""
        if condition:
            if self.start_s is None:
                self.start_s = time_s
            self._dropout_start_s = None
            return None
        if self.start_s is None:
            return None
        end_s = self._get_last_known_time_s(time_s)
        if condition is None and time_s - end_s < self._dropout_s:
            self._dropout_start_s = end_s
            return None
        interval = Interval(self.start_s, end_s)
        self.start_s = self._dropout_start_s = None
        return interval

    def get_trigger(self, duration_s: float, time_s: float) -> Trigger | None:
        """Return when the interval reached `duration_s`, or None if it is not known to have done so by `time_s`."""
        if self.start_s is None:
            return None
        if self._get_last_known_time_s(time_s) - self.start_s < duration_s - TIME_TOLERANCE_S:
            return None
        return Trigger(self.start_s + duration_s, self.start_s)

    def _get_last_known_time_s(self, time_s: float) -> float:
        return time_s if self._dropout_start_s is None else self._dropout_start_s


class SlidingWindowDuration:
    """Sums the parts of the added intervals that lie within the last `window_s` seconds."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._intervals: deque[tuple[float, float]] = deque()
        self._total_s = 0.0

    def add_interval(self, start_s: float, end_s: float) -> None:
        """Add the time from `start_s` to `end_s`, merging it with the previous interval if they overlap."""
        if self._intervals and start_s <= self._intervals[-1][1]:
            start_s, previous_end_s = self._intervals.pop()
            self._total_s -= previous_end_s - start_s
        self._intervals.append((start_s, end_s))
        self._total_s += end_s - start_s

    def make_trigger(self, start_s: float) -> Trigger:
        """Return a trigger at `start_s` whose onset is that of the oldest interval."""
        return Trigger(start_s, self._intervals[0][0] if self._intervals else start_s)

    def clear(self) -> None:
        """Discard all intervals."""
        self._intervals.clear()
        self._total_s = 0.0

    def get_total_s(self, time_s: float) -> float:
        """Return the total within the window that ends at `time_s`, and discard older intervals."""
        window_start_s = time_s - self._window_s
        while self._intervals and self._intervals[0][1] <= window_start_s:
            start_s, end_s = self._intervals.popleft()
            self._total_s -= end_s - start_s
        if not self._intervals:
            return 0.0
        oldest_start_s, _ = self._intervals[0]
        return self._total_s - max(window_start_s - oldest_start_s, 0)
