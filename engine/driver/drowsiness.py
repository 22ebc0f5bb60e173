"""Grades drowsiness from PERCLOS, blink duration and yawns."""

from collections import deque
from statistics import median_low

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Drowsiness, Event, EventType
from mvface.utils.timers import TIME_TOLERANCE_S, SlidingWindowDuration, Trigger

_MIN_VISIBLE_S = 10.0  # a level is due within 15 s, even if the eyes are hidden for a third of that
_MIN_BLINK_COUNT = 3


class DrowsinessEstimator:
    """Accumulates the last `perclos_window_s` of evidence.

    Attributes:
        perclos: The fraction of the time with visible eyes in which they were closed, or None if that is too short.
        level: None while `perclos` is.
        trigger: The trigger of the `drowsy` alert, or None.
        events: The recent blinks and yawns, to which the caller appends.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self.perclos: float | None = None
        self.level: Drowsiness | None = None
        self.trigger: Trigger | None = None
        self._settings, self.events = settings, deque[Event]()
        self._visible, self._closed = (SlidingWindowDuration(settings.perclos_window_s) for _ in range(2))

    def add_visible_time(self, start_s: float, end_s: float, closure: Trigger | None) -> None:
        """Record that the eyes were visible. A `closure` that has just outlasted a blink counts from its onset."""
        self._visible.add_interval(start_s, end_s)
        if closure:
            self._closed.add_interval(closure.onset_s if closure.start_s >= start_s else start_s, end_s)

    def update(self, time_s: float) -> None:
        """Compute the attributes for the window that ends at `time_s`."""
        settings = self._settings
        visible_s, closed_s = self._visible.get_total_s(time_s), self._closed.get_total_s(time_s)
        while self.events and self.events[0].end_s < time_s - settings.perclos_window_s:
            self.events.popleft()
        if visible_s < min(_MIN_VISIBLE_S, settings.perclos_least_seen_s):
            self.perclos = self.level = self.trigger = None
            return
        self.perclos = min(closed_s / visible_s, 1.0)
        is_high = self.perclos > (settings.alert_again_perclos if self.trigger else settings.drowsy_perclos)
        is_alerting = is_high and visible_s >= settings.perclos_least_seen_s - TIME_TOLERANCE_S
        self.trigger = self._closed.make_trigger(time_s) if is_alerting else None
        blinks_s = [event.end_s - event.start_s for event in self.events if event.kind is EventType.BLINK]
        has_slow_blinks = len(blinks_s) >= _MIN_BLINK_COUNT and median_low(blinks_s) > settings.ordinary_blink_s
        has_yawned = len(blinks_s) < len(self.events)
        sign_count = (self.perclos > settings.drowsy_perclos / 2) + has_slow_blinks + has_yawned
        self.level = Drowsiness.DROWSY if is_high else tuple(Drowsiness)[min(sign_count, 2)]
