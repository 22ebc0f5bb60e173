"""Times eye closures, and separates sleep from the closures of a laugh or a yawn.

Missing sleep is the worse error, so that exemption expires, and does not apply to a closure that precedes its cause.
"""

import math

from mvface.driver.settings import DriverSettings
from mvface.utils.timers import ConditionTimer, Trigger

_MAX_UNREADABLE_SLEEP_S = 1.5


class ClosureTimer:
    """Measures how long the driver has appeared to be asleep.

    Args:
        settings: The thresholds.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self._settings = settings
        self._closed_timer = ConditionTimer(settings.dropout_s)
        self._sleep_timer = ConditionTimer(settings.dropout_s)  # excludes expressions
        self._readable_time_s = -math.inf
        self._were_eyes_narrow = self._is_head_down = False

    @property
    def is_closed(self) -> bool:
        """Whether the eyes are closed, including by an expression."""
        return self._closed_timer.is_active

    def update(self, eye_openness: float | None, drop_deg: float | None, has_expression: bool, time_s: float) -> None:
        """Process one frame.

        Args:
            eye_openness: The driver's, or None if the driver or the eyes are not visible.
            drop_deg: The head's pitch below forward, or None if it is unknown.
            has_expression: Whether the driver is yawning, laughing or grimacing.
            time_s: The frame's timestamp.
        """
        settings = self._settings
        if drop_deg is not None:
            self._is_head_down = drop_deg > settings.away_down_deg
        is_asleep = self._sleep_timer.get_trigger(settings.microsleep_s, time_s) is not None
        is_closed: bool | None
        if eye_openness is None:
            # A lowered head hides the eyes, and a tinted lens hides closed ones more often than open ones.
            is_brief = is_asleep and time_s - self._readable_time_s < _MAX_UNREADABLE_SLEEP_S
            is_closed = True if self._were_eyes_narrow and (self._is_head_down or is_brief) else None
        else:
            self._readable_time_s, self._were_eyes_narrow = time_s, eye_openness <= settings.open_again_above
            is_closed = self._were_eyes_narrow if self.is_closed else eye_openness <= settings.shut_below
            if self.is_closed and not is_closed and eye_openness < settings.blink_below:
                is_closed = None  # one noisy frame must not restart the timers; half-open eyes do after `dropout_s`
        self._closed_timer.update(is_closed, time_s)
        self._sleep_timer.update(False if has_expression and not is_asleep else is_closed, time_s)

    def get_trigger(self, duration_s: float, time_s: float) -> Trigger | None:
        """Return when the sleep reached `duration_s`, or None if it has not by `time_s`."""
        if not self.is_closed:
            return None
        trigger = self._sleep_timer.get_trigger(duration_s, time_s)
        return trigger or self._closed_timer.get_trigger(max(duration_s, self._settings.expression_shut_s), time_s)
