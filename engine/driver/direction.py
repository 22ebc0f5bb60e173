"""Classifies where the driver is looking: by the gaze if the eyes are visible, and otherwise by the head."""

import math
from collections import deque

from mvface.driver.forward import Forward
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Observation, Signal, Zone
from mvface.utils.timers import ConditionTimer

_BLINK_S = 0.3
_EXTRAPOLATION_S = 0.25  # how far ahead the rotation of a lost face is extrapolated


class ZoneClassifier:
    """Assigns each frame to a `Zone`, with hysteresis.

    Attributes:
        zone: The latest zone, or None while it is unknown.
        signal: The measurement that determined `zone`, or None if there was none.
        offset: That measurement minus its forward direction.
    """

    def __init__(self, settings: DriverSettings) -> None:
        self.zone: Zone | None = None
        self.signal: Signal | None = None
        self.offset: Direction | None = None
        self._settings = settings
        self._gaze_time_s = -math.inf
        self._lowered_eyelids_timer = ConditionTimer()
        self._head_history: deque[tuple[float, Direction]] = deque()  # (time_s, offset)

    @property
    def is_away(self) -> bool:
        return self.zone is not None and self.zone is not Zone.ROAD

    def update(self, observation: Observation, forward: Forward, time_s: float) -> None:
        """Classify the `observation` at `time_s`, relative to `forward`."""
        head_offset = observation.direction.subtract(forward.head)
        self._head_history.append((time_s, head_offset))
        while len(self._head_history) > 2 and time_s - self._head_history[1][0] >= _EXTRAPOLATION_S:
            self._head_history.popleft()
        self._lowered_eyelids_timer.update((observation.eye_openness or 0) < self._settings.blink_over_above, time_s)
        blink_start_s = self._lowered_eyelids_timer.start_s
        if self.signal is Signal.GAZE and blink_start_s is not None and 0 <= time_s - blink_start_s < _BLINK_S:
            return  # closing eyelids resemble a downward gaze
        if observation.gaze:
            self._gaze_time_s = time_s
            self.signal, self.offset = Signal.GAZE, observation.gaze.subtract(forward.gaze)
            self.zone = self._classify_offset(self.offset, eye_yaw_deg=self.offset.yaw_deg - head_offset.yaw_deg)
        elif not 0 <= time_s - self._gaze_time_s <= self._settings.ordinary_blink_s:  # a blink keeps the zone
            self.signal, self.offset = Signal.HEAD, head_offset
            self.zone = self._classify_offset(head_offset)

    def handle_face_lost(self) -> None:
        """Process a frame without the driver. A face that was lost while turning is assumed to keep turning."""
        if len(self._head_history) > 1 and not self.is_away:
            (first_time_s, first), (last_time_s, last) = self._head_history[0], self._head_history[-1]
            gain = _EXTRAPOLATION_S / max(last_time_s - first_time_s, _EXTRAPOLATION_S)
            yaw_step_deg, pitch_step_deg = last.subtract(first)
            predicted = Direction(last.yaw_deg + gain * yaw_step_deg, last.pitch_deg + gain * pitch_step_deg)
            self.zone = self._classify_offset(predicted)
        self.zone = self.zone if self.is_away else None
        self.signal = self.offset = None
        self._gaze_time_s = -math.inf
        self._head_history.clear()

    def _classify_offset(self, offset: Direction, eye_yaw_deg: float = 0.0) -> Zone:
        """Return the zone of `offset`. `eye_yaw_deg` is the part of its yaw that the head does not account for."""
        settings = self._settings
        margin_deg = min(settings.back_on_road_margin_deg, settings.eyes_only_side_deg, settings.away_up_deg)
        side_deg = abs(offset.yaw_deg)
        # The head follows the eyes through a curve, so the limit is lower for a glance with the eyes alone.
        eyes_only_deg = min(side_deg, eye_yaw_deg if offset.yaw_deg > 0 else -eye_yaw_deg)
        side_excess_deg = max(side_deg - settings.away_side_deg, eyes_only_deg - settings.eyes_only_side_deg)
        down_excess_deg = -offset.pitch_deg - settings.away_down_deg
        up_excess_deg = offset.pitch_deg - settings.away_up_deg
        excess_deg = max(side_excess_deg, down_excess_deg, up_excess_deg)
        if excess_deg <= (-margin_deg if self.is_away else 0):
            return Zone.ROAD
        if excess_deg == side_excess_deg:
            return Zone.RIGHT if offset.yaw_deg > 0 else Zone.LEFT
        return Zone.DOWN if excess_deg == down_excess_deg else Zone.UP
