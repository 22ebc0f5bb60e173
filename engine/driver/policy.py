"""The driver monitor's rules: a pure state machine over timestamped observations.

Each observation is assumed to hold until the next frame. An alert starts at the time its threshold was crossed, not
at the frame that detected it, so event times are nearly independent of the frame rate.
"""

from mvface.attributes.blinks import BlinkDetector, BlinkThresholds
from mvface.driver.closure import ClosureTimer
from mvface.driver.direction import ZoneClassifier
from mvface.driver.expression import ExpressionDetector, YawnDetector
from mvface.driver.forward import Forward, ForwardEstimator
from mvface.driver.settings import DriverSettings
from mvface.driver.state import (
    DISTRACTION_ALERTS,
    Attention,
    Direction,
    DriverState,
    Event,
    EventType,
    Observation,
    Zone,
)
from mvface.utils.timers import TIME_TOLERANCE_S, ConditionTimer, SlidingWindowDuration, Trigger, is_frame_gap

_MAX_HOLD_S = 0.5  # one frame is evidence for this long at most, so that a blink in a slow source is no microsleep

type _Alerts = dict[EventType, Trigger]


class DriverPolicy:
    """Converts observations of the driver into states and events.

    Args:
        settings: The thresholds.
        forward: A fixed forward direction of the head and the gaze, or None to estimate it from the observations.

    Attributes:
        fixed_forward: `forward`. It can be changed between frames.
    """

    def __init__(self, settings: DriverSettings, forward: Direction | None = None) -> None:
        self.fixed_forward = forward
        self._settings = settings
        self._forward_estimator = ForwardEstimator(settings)
        self._expression_detector = ExpressionDetector()
        self._zones = ZoneClassifier(settings)
        self._away_window = SlidingWindowDuration(settings.short_distraction_window_s)
        self._eyes_visible_window = SlidingWindowDuration(settings.perclos_window_s)
        self._eyes_closed_window = SlidingWindowDuration(settings.perclos_window_s)
        self._previous_time_s: float | None = None
        self._frame_interval_s = 0.0
        self._reset_conditions()

    def update(self, observation: Observation | None, time_s: float) -> DriverState:
        """Process one frame.

        Args:
            observation: The driver's measurements, or None if the driver is not visible.
            time_s: The frame's timestamp. A discontinuity, such as a seek, ends all active events.

        Returns:
            The state after this frame.
        """
        ended_events = self._handle_discontinuity(time_s)
        previous_time_s = time_s if self._previous_time_s is None else self._previous_time_s
        hold_end_s = min(time_s, previous_time_s + _MAX_HOLD_S)

        # Alerts start according to the previous observation, which held until now.
        self._accumulate_durations(previous_time_s, time_s)
        perclos = self._compute_perclos(time_s)
        started_alerts = self._start_alerts(hold_end_s, perclos)

        # They end according to the new observation.
        self._update_conditions(observation, time_s, time_s - previous_time_s)
        yawn = self._yawn_detector.update(observation, time_s)
        if yawn and hold_end_s - yawn.start_s >= self._settings.yawn_s:
            ended_events.append(Event(EventType.YAWN, *yawn, yawn.start_s))
        if blink := self._blink_detector.update(observation and observation.eye_openness, time_s):
            ended_events.append(Event(EventType.BLINK, *blink, blink.start_s))
        if hold_end_s < time_s:
            started_alerts += self._start_alerts(time_s, perclos)
        if self._active_alerts:
            ended_events += self._end_alerts(time_s, retained=self._find_triggered_alerts(time_s, perclos))

        self._previous_time_s = time_s
        self._were_eyes_visible = observation is not None and observation.eye_openness is not None
        forward = self._get_forward()
        return DriverState(
            time_s=time_s,
            attention=self._classify_attention(observation, time_s),
            alert=next(kind for kind in EventType if kind in self._active_alerts) if self._active_alerts else None,
            begun=started_alerts,
            ended=tuple(ended_events),
            observation=observation,
            forward=forward and forward.head,
            perclos=perclos,
            zone=self._zones.zone,
            signal=self._zones.signal,
            offset=self._zones.offset,
            elapsed_s=time_s - previous_time_s,
        )

    def finish(self) -> list[Event]:
        """End all active events at the time of the last frame, and return them."""
        events = self.list_active_events()
        self._reset_conditions()
        return events

    def list_active_events(self) -> list[Event]:
        """Return the active events as if they ended with the last frame."""
        end_s = self._previous_time_s or 0.0
        events = [Event(kind, start_s, end_s, onset_s) for kind, (start_s, onset_s) in self._active_alerts.items()]
        if yawn := self._yawn_detector.get_active_yawn(end_s):
            events.append(Event(EventType.YAWN, *yawn, yawn.start_s))
        return events

    def _reset_conditions(self) -> None:
        settings = self._settings
        self._away_timer = ConditionTimer()
        self._on_road_timer = ConditionTimer()
        self._absence_timer = ConditionTimer()
        self._eyes_hidden_timer = ConditionTimer(settings.dropout_s)
        self._closure_timer = ClosureTimer(settings)
        self._blink_detector = BlinkDetector(
            BlinkThresholds(settings.blink_below, settings.blink_over_above, settings.shut_below, settings.microsleep_s)
        )
        self._yawn_detector = YawnDetector(settings)
        self._active_alerts: _Alerts = {}
        self._previous_time_s = None
        self._were_eyes_visible = False

    def _get_forward(self) -> Forward | None:
        fixed = self.fixed_forward
        return Forward(fixed, fixed) if fixed else self._forward_estimator.forward

    def _handle_discontinuity(self, time_s: float) -> list[Event]:
        """End and return the active events if `time_s` steps backward or follows an unusually long gap."""
        if self._previous_time_s is None:
            return []
        previous_interval_s, self._frame_interval_s = self._frame_interval_s, time_s - self._previous_time_s
        if not is_frame_gap(self._frame_interval_s, previous_interval_s, self._settings.longest_frame_gap_s):
            return []
        if self._frame_interval_s < 0:
            for window in (self._away_window, self._eyes_visible_window, self._eyes_closed_window):
                window.clear()
        return self.finish()

    def _update_conditions(self, observation: Observation | None, time_s: float, elapsed_s: float) -> None:
        forward = self._get_forward()
        if observation is None:
            self._zones.handle_face_lost()
            self._closure_timer.update(None, None, False, time_s)
        else:
            drop_deg = forward and forward.head.pitch_deg - observation.direction.pitch_deg
            are_eyes_open = (observation.eye_openness or 0) > self._settings.open_again_above
            has_expression = self._expression_detector.update(observation, are_eyes_open, elapsed_s)
            self._closure_timer.update(observation.eye_openness, drop_deg, has_expression, time_s)
            is_squinting = has_expression and (observation.eye_openness or 0) < self._settings.blink_below
            if is_squinting or self._closure_timer.get_trigger(self._settings.microsleep_s, time_s):
                observation = observation._replace(gaze=None)  # such eyelids resemble a downward gaze
            # A head with closed eyes may be drooping, so it contributes only to the initial calibration.
            if not (self.fixed_forward or (forward and self._closure_timer.is_closed)):
                self._forward_estimator.add_observation(observation, elapsed_s)
            if forward := self._get_forward():
                self._zones.update(observation, forward, time_s)
        is_away = self._zones.is_away
        self._away_timer.update(is_away, time_s)
        self._on_road_timer.update(observation is not None and not is_away, time_s)
        self._absence_timer.update(observation is None and not is_away, time_s)
        # None instead of False, so that one readable frame does not restart the timer.
        self._eyes_hidden_timer.update((observation is not None and observation.eye_openness is None) or None, time_s)

    def _accumulate_durations(self, start_s: float, end_s: float) -> None:
        settings = self._settings
        if self._away_timer.is_active:
            self._away_window.add_interval(start_s, end_s)
        elif self._on_road_timer.get_trigger(settings.short_distraction_reset_s, end_s):
            self._away_window.clear()
        if not self._were_eyes_visible:
            return
        self._eyes_visible_window.add_interval(start_s, end_s)
        if closure := self._closure_timer.get_trigger(settings.ordinary_blink_s, end_s):
            # Once a closure is too long to be a blink, it counts retroactively from its start.
            trigger_s, onset_s = closure
            self._eyes_closed_window.add_interval(onset_s if trigger_s >= start_s else start_s, end_s)

    def _compute_perclos(self, time_s: float) -> float | None:
        visible_s = self._eyes_visible_window.get_total_s(time_s)
        closed_s = self._eyes_closed_window.get_total_s(time_s)
        if visible_s < self._settings.perclos_least_seen_s - TIME_TOLERANCE_S:
            return None
        return min(closed_s / visible_s, 1.0)

    def _start_alerts(self, time_s: float, perclos: float | None) -> tuple[EventType, ...]:
        triggered = self._find_triggered_alerts(time_s, perclos)
        started = tuple(kind for kind in triggered if kind not in self._active_alerts)
        self._active_alerts = triggered | self._active_alerts
        return started

    def _end_alerts(self, time_s: float, retained: _Alerts) -> list[Event]:
        ended = {kind: self._active_alerts.pop(kind) for kind in list(self._active_alerts) if kind not in retained}
        return [Event(kind, start_s, time_s, onset_s) for kind, (start_s, onset_s) in ended.items()]

    def _find_triggered_alerts(self, time_s: float, perclos: float | None) -> _Alerts:
        """Return the alerts whose conditions hold at `time_s`."""
        settings = self._settings
        triggers = {
            EventType.SLEEP: self._closure_timer.get_trigger(settings.sleep_s, time_s),
            EventType.MICROSLEEP: self._closure_timer.get_trigger(settings.microsleep_s, time_s),
            EventType.LONG_DISTRACTION: self._away_timer.get_trigger(settings.long_distraction_s, time_s),
            EventType.SHORT_DISTRACTION: self._get_short_distraction_trigger(time_s),
            EventType.DROWSY: self._get_drowsy_trigger(time_s, perclos),
            EventType.NO_DRIVER: self._absence_timer.get_trigger(settings.no_driver_s, time_s),
            EventType.EYES_NOT_VISIBLE: self._eyes_hidden_timer.get_trigger(settings.eyes_not_visible_s, time_s),
        }
        triggered = {kind: self._active_alerts.get(kind, trigger) for kind, trigger in triggers.items() if trigger}
        if unresponsive := self._get_unresponsive_trigger(triggered, time_s):
            triggered[EventType.UNRESPONSIVE] = unresponsive
        return triggered

    def _get_drowsy_trigger(self, time_s: float, perclos: float | None) -> Trigger | None:
        is_drowsy = EventType.DROWSY in self._active_alerts
        threshold = self._settings.alert_again_perclos if is_drowsy else self._settings.drowsy_perclos
        if perclos is None or perclos <= threshold:
            return None
        return self._eyes_closed_window.make_trigger(time_s)

    def _get_short_distraction_trigger(self, time_s: float) -> Trigger | None:
        away_s = self._away_window.get_total_s(time_s)
        excess_s = away_s - self._settings.short_distraction_s
        if EventType.SHORT_DISTRACTION in self._active_alerts:
            is_distracted = away_s > 0  # the alert lasts until the reset, even as old glances leave the window
        else:
            is_distracted = excess_s >= -TIME_TOLERANCE_S
        return self._away_window.make_trigger(time_s - max(excess_s, 0)) if is_distracted else None

    def _get_unresponsive_trigger(self, triggered: _Alerts, time_s: float) -> Trigger | None:
        """Return when the eyes had been closed, or a distraction alert had been ignored, for too long."""
        triggers = [self._closure_timer.get_trigger(self._settings.unresponsive_shut_s, time_s)]
        away_start_s = self._away_timer.start_s
        for kind in DISTRACTION_ALERTS:
            if kind in triggered and away_start_s is not None and triggered[kind].start_s >= away_start_s:
                duration_s = triggered[kind].start_s - away_start_s + self._settings.unresponsive_away_s
                triggers.append(self._away_timer.get_trigger(duration_s, time_s))
        return min(filter(None, triggers), default=None)

    def _classify_attention(self, observation: Observation | None, time_s: float) -> Attention:
        if self._closure_timer.get_trigger(self._settings.ordinary_blink_s, time_s):
            return Attention.EYES_CLOSED
        if self._zones.is_away:
            return Attention.AWAY
        if observation is None:
            return Attention.NO_FACE
        if self._zones.zone is not Zone.ROAD:
            return Attention.CALIBRATING
        return Attention.EYES_NOT_VISIBLE if observation.eye_openness is None else Attention.ON_ROAD
