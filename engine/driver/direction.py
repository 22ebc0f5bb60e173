"""Classifies where the driver is looking: by the gaze if an iris is visible, and otherwise by the head."""

import math
from typing import NamedTuple

from mvface.driver.forward import ForwardEstimator
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Forward, Observation, Signal, Zone
from mvface.utils.timers import ConditionTimer

_BLINK_S = 0.3  # closing eyelids resemble a downward gaze for this long


class Look(NamedTuple):
    """Where the driver is looking. The fields are those of `DriverState`."""

    zone: Zone | None = None
    signal: Signal | None = None
    offset: Direction | None = None
    road_distance: float | None = None

    @property
    def is_away(self) -> bool:
        return self.zone is not None and self.zone is not Zone.ROAD


def classify_offset(offset: Direction, signal: Signal | None, settings: DriverSettings, was_away: bool) -> Look:
    """Place `offset` from forward relative to the road: an ellipse, which is smaller if the driver `was_away`."""
    x = offset.yaw_deg / settings.away_side_deg
    y = offset.pitch_deg / (settings.away_up_deg if offset.pitch_deg > 0 else settings.away_down_deg)
    if (distance := math.hypot(x, y)) <= (settings.back_on_road_distance if was_away else 1):
        return Look(Zone.ROAD, signal, offset, distance)
    zone = (Zone.RIGHT if x > 0 else Zone.LEFT) if abs(x) >= abs(y) else (Zone.UP if y > 0 else Zone.DOWN)
    return Look(zone, signal, offset, distance)


class LookClassifier:
    """Places each frame inside or outside the road region, with hysteresis.

    Attributes:
        look: The latest result. Its zone is None while forward is not confirmed.
        forward: The forward direction in use, or None before the first estimate.
        confidence: From 0 to 1, where `forward` is confirmed.
        is_head_down: Whether the head was last seen more than `away_down_deg` below forward.
    """

    def __init__(self, settings: DriverSettings, fixed_forward: Direction | None) -> None:
        self.fixed_forward, self.look, self.confidence, self.is_head_down = fixed_forward, Look(), 0.0, False
        self.forward: Forward | None = None
        self._settings, self._estimator, self._blink_timer = settings, ForwardEstimator(settings), ConditionTimer()

    def update(self, observation: Observation, has_expression: bool, elapsed_s: float, time_s: float) -> None:
        """Classify `observation` relative to `fixed_forward`, or to the estimate if that is None."""
        settings, fixed, (head, openness, _, gaze, *_) = self._settings, self.fixed_forward, observation
        if is_squinting := has_expression and openness is not None and openness < settings.blink_below:
            openness = gaze = None  # a squint resembles a downward gaze
        is_closed, current = openness is not None and openness <= settings.shut_below, Forward(head, gaze or head)
        if not (fixed or is_closed or is_squinting):  # only a driver who can see shows where forward is
            self._estimator.add_look(current, elapsed_s)
        self.forward = forward = Forward(fixed, fixed) if fixed else self._estimator.forward
        self.confidence = 1.0 if fixed else self._estimator.compute_confidence(current)
        self.is_head_down = forward is not None and forward.head.pitch_deg - head.pitch_deg > settings.away_down_deg
        self._blink_timer.update((openness or 0) < settings.blink_over_above, time_s)
        is_blinking = self._blink_timer.is_active and not self._blink_timer.get_trigger(_BLINK_S, time_s)
        if is_closed or (is_blinking and self.look.signal is Signal.GAZE):
            return
        if forward and self.confidence == 1:
            offset = gaze.subtract(forward.gaze) if gaze else head.subtract(forward.head)
            self.look = classify_offset(offset, Signal.GAZE if gaze else Signal.HEAD, settings, self.look.is_away)
        else:
            self.look = Look()

    def handle_face_lost(self) -> None:
        """Process a frame without the driver. A face that was lost at the edge of the road keeps looking away."""
        if self.look.offset:
            look = classify_offset(self.look.offset, None, self._settings, was_away=True)
            self.look = Look(look.zone if look.is_away else None)
