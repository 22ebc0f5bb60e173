"""Recognizes yawns and laughs, the expressions with which a person who is awake closes their eyes."""

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Observation
from mvface.face import ACTIVE_PROBABILITY, SMILE_ACTION_UNIT
from mvface.utils.running_mean import RunningMeanGain

_STRETCH_ACTION_UNIT = 27
_WIDE_OPENING = 0.2  # exceeded by 89% of the training yawns, and by about 1% of other open mouths that do not smile
_MIN_STRETCH = 0.1  # a yawn is starting. Exceeded by under 1% of the training faces that are not yawning
_MIN_SMILE_RISE = 0.3  # twice the highest probability on the relaxed, closed eyes of the training subjects


class ExpressionDetector:
    """Classifies the mouth in each frame.

    Attributes:
        is_yawning: Whether a visible mouth is wide open without a smile, or None if it is hidden or half open.
        has_expression: Whether the driver is yawning or laughing. A resting smile is no laugh.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self.is_yawning: bool | None = None
        self.has_expression = False
        self._settings = settings
        self._resting_smile, self._gain = 0.0, RunningMeanGain(time_constant_s=30.0)

    def update(self, observation: Observation | None, is_in_yawn: bool, elapsed_s: float) -> None:
        """Process `observation`, which follows the previous one by `elapsed_s`. A smile does not end a yawn."""
        settings, self.is_yawning = self._settings, None
        are_eyes_open = observation is not None and (observation.eye_openness or 0) > settings.open_again_above
        if observation is None or not observation.is_mouth_visible:
            self.has_expression &= observation is not None and not are_eyes_open  # it continues behind a hand
            return
        opening, action_units = observation.mouth_opening, observation.action_units or {}
        stretch, smile = action_units.get(_STRETCH_ACTION_UNIT, 0.0), action_units.get(SMILE_ACTION_UNIT, 0.0)
        is_wide = opening > settings.yawn_above and (opening > _WIDE_OPENING or stretch >= ACTIVE_PROBABILITY)
        if is_wide and (is_in_yawn or smile <= max(settings.laugh_above, stretch)):
            self.is_yawning = True
        elif opening <= settings.yawn_over_below:
            self.is_yawning = False
        is_laughing = smile > max(settings.laugh_above, self._resting_smile + _MIN_SMILE_RISE)
        self.has_expression = is_laughing or is_wide or (opening > settings.yawn_above and stretch > _MIN_STRETCH)
        if are_eyes_open and elapsed_s:
            self._resting_smile += self._gain.advance_time(elapsed_s) * (smile - self._resting_smile)
