"""Times eye closures. Closed eyes count whatever the head does; only a yawn or a laugh delays them."""

import math

from mvface.driver.settings import DriverSettings
from mvface.utils.timers import ConditionTimer, Trigger

_MAX_UNREADABLE_SLEEP_S = 1.5  # a tinted lens hides closed eyes more often than open ones


class ClosureTimer:
    """Measures how long the driver has appeared to be asleep."""

    def __init__(self, settings: DriverSettings) -> None:
        self._settings = settings
        self._closed_timer = ConditionTimer(settings.dropout_s)
        self._sleep_timer = ConditionTimer(settings.dropout_s)  # excludes yawns and laughs
        self._readable_time_s = -math.inf
        self._were_eyes_narrow = False

    def update(self, eye_openness: float | None, is_head_down: bool, has_expression: bool, time_s: float) -> None:
        """Process one frame. `eye_openness` is None if the eyes or the driver cannot be seen."""
        settings, is_closed = self._settings, None  # unknown, which the timers bridge for `dropout_s`
        is_asleep = self._sleep_timer.get_trigger(settings.microsleep_s, time_s) is not None
        if eye_openness is not None:
            self._readable_time_s, self._were_eyes_narrow = time_s, eye_openness <= settings.open_again_above
            # The hysteresis starts after `ordinary_blink_s`, or a blink would turn narrow eyes into a closure.
            is_sustained = self._closed_timer.get_trigger(settings.ordinary_blink_s, time_s)
            if eye_openness <= (settings.open_again_above if is_sustained else settings.shut_below):
                is_closed = True
            elif eye_openness >= settings.blink_below:
                is_closed = False
        elif is_head_down or (is_asleep and time_s - self._readable_time_s < _MAX_UNREADABLE_SLEEP_S):
            is_closed = self._were_eyes_narrow or None
        self._closed_timer.update(is_closed, time_s)
        self._sleep_timer.update(False if has_expression and not is_asleep else is_closed, time_s)

    def get_trigger(self, duration_s: float, time_s: float) -> Trigger | None:
        """Return when the closure reached `duration_s`, or None if it has not by `time_s`."""
        trigger = self._sleep_timer.get_trigger(duration_s, time_s)
        return trigger or self._closed_timer.get_trigger(max(duration_s, self._settings.expression_shut_s), time_s)
