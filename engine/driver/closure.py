"""Times eye closures, and separates sleep from the closures of a laugh, a yawn or a downward glance.

Missing sleep is the worse error, so each exemption is narrow. None applies to a closure that long precedes its cause.
An expression's exemption expires, and a downward glance raises the distraction alerts instead.
"""

import math

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Observation
from mvface.utils.timers import ConditionTimer, Trigger

_LEVEL_DROP_RATIO = 0.3  # of `away_down_deg`: a smaller drop is a level head
_MAX_GLANCE_DESCENT_S = 1.0  # a deliberate glance lowers the head faster than this
_MAX_GLANCE_LEAD_S = 0.3  # the eyelids may follow the gaze down this long before the head does
_MAX_UNREAD_SLEEP_S = 1.5
_MAX_BACKDATING_S = 0.25  # some closed eyes read about `shut_below`, and cross it only after several frames
_CLOSED_EYE_RATIO = 0.5  # of `shut_below`: one eye at this openness is closed, whatever the other shows
_ONE_IRIS_HYSTERESIS_RATIO = 0.25
_READABLE_S = 1.0  # eyes that read as open for this long on a lowered head can be judged there


class ClosureTimer:
    """Measures how long the driver has appeared to be asleep.

    Args:
        settings: The thresholds.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self._settings = settings
        self._closed_timer = ConditionTimer(settings.dropout_s)
        self._sleep_timer = ConditionTimer(settings.dropout_s)  # excludes expressions
        self._narrow_timer = ConditionTimer()  # openness up to `open_again_above`
        self._readable_timer = ConditionTimer()
        self._level_time_s = self._read_time_s = -math.inf
        self._is_head_down = False
        self._is_glancing_down = False

    @property
    def is_closed(self) -> bool:
        """Whether the eyes are closed, including by an expression."""
        return self._closed_timer.is_active

    def update(
        self, observation: Observation | None, drop_deg: float | None, has_expression: bool, time_s: float
    ) -> None:
        """Process one frame.

        Args:
            observation: The driver's measurements, or None if the driver is not visible.
            drop_deg: The head's pitch below forward, or None if it is unknown.
            has_expression: Whether the driver is yawning, laughing or grimacing.
            time_s: The frame's timestamp.
        """
        settings, eye_openness = self._settings, observation.eye_openness if observation else None
        if drop_deg is not None:
            self._update_head(drop_deg, time_s)
        is_asleep = self._sleep_timer.get_trigger(settings.microsleep_s, time_s) is not None
        is_closed: bool | None
        if observation is None or eye_openness is None:
            # A sunken head hides the eyes, and a tinted lens hides closed ones more often than open ones.
            is_hidden_closure = self._is_head_down or (is_asleep and time_s - self._read_time_s < _MAX_UNREAD_SLEEP_S)
            is_closed = True if self._narrow_timer.is_active and is_hidden_closure else None
        else:
            self._read_time_s = time_s
            is_closed = eye_openness <= settings.shut_below + self._get_hysteresis(observation)
            self._narrow_timer.update(eye_openness <= settings.open_again_above, time_s)
            if self.is_closed and not is_closed and eye_openness < settings.blink_below:
                is_closed = None  # one noisy frame must not restart the timers; half-open eyes do after `dropout_s`

        self._readable_timer.update(self._is_head_down and (eye_openness or 0) >= settings.blink_over_above, time_s)
        if self._readable_timer.get_trigger(_READABLE_S, time_s):
            self._is_glancing_down = False
        if self._is_glancing_down:
            is_closed = False
        if is_closed and not self.is_closed and self._narrow_timer.start_s is not None:
            time_s = max(self._narrow_timer.start_s, time_s - _MAX_BACKDATING_S)  # when both timers start
        self._closed_timer.update(is_closed, time_s)
        self._sleep_timer.update(False if has_expression and not is_asleep else is_closed, time_s)

    def get_trigger(self, duration_s: float, time_s: float) -> Trigger | None:
        """Return when the sleep reached `duration_s`, or None if it has not by `time_s`."""
        if not self.is_closed:
            return None
        trigger = self._sleep_timer.get_trigger(duration_s, time_s)
        return trigger or self._closed_timer.get_trigger(max(duration_s, self._settings.expression_shut_s), time_s)

    def _get_hysteresis(self, observation: Observation) -> float:
        """Return how far above `shut_below` a closure continues.

        Eyes that look down are narrow too, so a visible iris leaves no hysteresis. Beside a closed eye, that iris may
        be a misreading, and a little remains.
        """
        settings = self._settings
        hysteresis = settings.open_again_above - settings.shut_below if self.is_closed else 0.0
        if observation.gaze is None:
            return hysteresis
        min_openness = observation.min_eye_openness
        has_closed_eye = min_openness is not None and min_openness <= _CLOSED_EYE_RATIO * settings.shut_below
        return _ONE_IRIS_HYSTERESIS_RATIO * hysteresis if has_closed_eye else 0.0

    def _update_head(self, drop_deg: float, time_s: float) -> None:
        settings, was_head_down = self._settings, self._is_head_down
        margin_deg = settings.back_on_road_margin_deg if was_head_down else 0.0
        self._is_head_down = drop_deg + margin_deg > settings.away_down_deg
        if not self._is_head_down:
            self._is_glancing_down = False
            if drop_deg < _LEVEL_DROP_RATIO * settings.away_down_deg:
                self._level_time_s = time_s
        elif not was_head_down:
            closure_start_s = self._closed_timer.start_s
            were_eyes_open = closure_start_s is None or closure_start_s >= self._level_time_s - _MAX_GLANCE_LEAD_S
            self._is_glancing_down = were_eyes_open and time_s - self._level_time_s <= _MAX_GLANCE_DESCENT_S
