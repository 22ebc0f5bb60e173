"""Recognizes yawns, and the expressions with which a person who is awake closes their eyes."""

import copy

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Observation
from mvface.face import SMILE_ACTION_UNIT
from mvface.utils.running_mean import RunningMeanGain
from mvface.utils.timers import ConditionTimer, Interval

# Openings are in the units of `Face.mouth_opening`.
_STRETCH_ACTION_UNIT = 27
_MIN_YAWN_STRETCH = 0.1  # exceeded by under 1% of the training faces that are not yawning
_CERTAIN_YAWN_OPENING = 0.3  # needs no action unit
_MIN_EXEMPT_OPENING = 0.2  # the slack jaw of a sleeper opens less
_TENSION_ACTION_UNITS = (4, 9, SMILE_ACTION_UNIT)  # a frown or a laugh. Units 6 and 7 also respond to closed eyes.
_MIN_TENSION_RISE = 0.3  # twice the highest probability on the relaxed, closed eyes of the training subjects
_BASELINE_TIME_CONSTANT_S = 30.0


class YawnDetector:
    """Separates yawns from laughter and speech, by the mouth's shape and by how long it stays open."""

    def __init__(self, settings: DriverSettings) -> None:
        self._settings = settings
        self._timer = ConditionTimer(settings.dropout_s)

    def update(self, observation: Observation | None, time_s: float) -> Interval | None:
        """Record the `observation` at `time_s`. Return the yawn that this ends, if any."""
        return self._keep_if_long(self._timer.update(observation and self._classify_yawning(observation), time_s))

    def get_active_yawn(self, time_s: float) -> Interval | None:
        """Return the yawn that is in progress, if any, as if it ended at `time_s`."""
        return self._keep_if_long(copy.copy(self._timer).update(False, time_s))

    def _classify_yawning(self, observation: Observation) -> bool | None:
        """Return None for an open mouth of another shape, which a yawn can have for a few frames."""
        settings, opening, action_units = self._settings, observation.mouth_opening, observation.action_units or {}
        threshold = min(settings.yawn_over_below, settings.yawn_above) if self._timer.is_active else settings.yawn_above
        if opening <= threshold:
            return False
        stretch, smile = action_units.get(_STRETCH_ACTION_UNIT, 0.0), action_units.get(SMILE_ACTION_UNIT, 0.0)
        is_laugh = smile > max(settings.laugh_above, stretch)
        return True if not is_laugh and (stretch > _MIN_YAWN_STRETCH or opening > _CERTAIN_YAWN_OPENING) else None

    def _keep_if_long(self, interval: Interval | None) -> Interval | None:
        return interval if interval and interval.duration_s >= self._settings.yawn_s else None


class ExpressionDetector:
    """Detects a wide yawn, or a face that is more tense than this person's usual one. A sleeping face is relaxed.

    The comparison with a baseline keeps wrinkles or a resting smile from exempting someone from the sleep alerts.
    """

    def __init__(self) -> None:
        self._baselines = [0.0] * len(_TENSION_ACTION_UNITS)
        self._baseline_gain = RunningMeanGain(_BASELINE_TIME_CONSTANT_S)
        self._has_expression = False

    def update(self, observation: Observation, are_eyes_open: bool, elapsed_s: float) -> bool:
        """Return whether `observation`, which follows the previous one by `elapsed_s`, shows such an expression."""
        if observation.is_mouth_visible:
            self._has_expression = observation.mouth_opening > _MIN_EXEMPT_OPENING
        elif are_eyes_open:  # otherwise, the expression is assumed to continue behind a hand
            self._has_expression = False
        if observation.action_units:
            rises = [
                observation.action_units[number] - baseline
                for number, baseline in zip(_TENSION_ACTION_UNITS, self._baselines, strict=True)
            ]
            self._has_expression |= max(rises) > _MIN_TENSION_RISE
            if are_eyes_open and elapsed_s:
                gain = self._baseline_gain.advance_time(elapsed_s)
                self._baselines = [
                    baseline + gain * rise for baseline, rise in zip(self._baselines, rises, strict=True)
                ]
        return self._has_expression
