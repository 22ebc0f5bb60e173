"""The driver monitor's rules: a pure state machine over timestamped observations.

Each observation holds until the next frame. An alert starts when its threshold was crossed, not at the frame that
detected it, so event times are nearly independent of the frame rate.
"""

from mvface.attributes.blinks import BlinkDetector, BlinkThresholds
from mvface.driver.closure import ClosureTimer
from mvface.driver.direction import Look, LookClassifier
from mvface.driver.drowsiness import DrowsinessEstimator
from mvface.driver.expression import ExpressionDetector
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Attention, Direction, DriverState, Event, EventType, Observation
from mvface.utils.timers import TIME_TOLERANCE_S, ConditionTimer, SlidingWindowDuration, Trigger, is_frame_gap

_MAX_HOLD_S = 0.5  # one frame is evidence for this long at most, so that a blink in a slow source is no microsleep


class DriverPolicy:
    """Converts observations into states and events. `direction.fixed_forward` can change between frames."""

    def __init__(self, settings: DriverSettings, forward: Direction | None = None) -> None:
        self._settings, self._frame_interval_s = settings, 0.0
        self._expression, self.direction = ExpressionDetector(settings), LookClassifier(settings, forward)
        self._reset_windows()
        self._reset_conditions()

    def _reset_windows(self) -> None:
        self._away_window = SlidingWindowDuration(self._settings.short_distraction_window_s)
        self._drowsiness = DrowsinessEstimator(self._settings)

    def _reset_conditions(self) -> None:
        settings = self._settings
        self._away, self._on_road, self._absence = ConditionTimer(), ConditionTimer(), ConditionTimer()
        self._eyes_hidden, self._yawn = ConditionTimer(settings.dropout_s), ConditionTimer(settings.dropout_s)
        self._closure = ClosureTimer(settings)
        self._blinks = BlinkDetector(
            BlinkThresholds(settings.blink_below, settings.blink_over_above, settings.shut_below, settings.microsleep_s)
        )
        self._active: dict[EventType, Trigger] = {}
        self._state: DriverState | None = None

    def update(self, observation: Observation | None, time_s: float) -> DriverState:
        """Return the state after a frame. `observation` is None without a driver. A seek ends all active events."""
        ended = self._handle_discontinuity(time_s)
        previous_s = time_s if self._state is None else self._state.time_s
        self._accumulate_durations(previous_s, time_s)
        triggered_before = self._find_triggers(min(time_s, previous_s + _MAX_HOLD_S))
        ended += self._update_conditions(observation, time_s - previous_s, time_s)
        triggered = self._find_triggers(time_s)
        active = triggered | triggered_before | self._active
        begun = tuple(kind for kind in active if kind.is_alert and kind not in self._active)
        ended += [_make_event(kind, active[kind], time_s) for kind in active if kind not in triggered]
        self._active = {kind: active[kind] for kind in triggered}
        self._drowsiness.events += [event for event in ended if not event.kind.is_alert]

        closure = self._closure.get_trigger(self._settings.ordinary_blink_s, time_s)
        self._state = DriverState(
            time_s=time_s,
            attention=self._classify_attention(observation, closure),
            alert=next((kind for kind in self._active if kind.is_alert), None),
            begun=begun,
            ended=tuple(ended),
            observation=observation,
            forward=self.direction.forward and self.direction.forward.head,
            perclos=self._drowsiness.perclos,
            **self.direction.look._asdict(),
            elapsed_s=time_s - previous_s,
            forward_confidence=self.direction.confidence,
            drowsiness=self._drowsiness.level,
            closure_onset_s=closure and closure.onset_s,
        )
        return self._state

    def finish(self) -> list[Event]:
        """End all active events at the time of the last frame, and return them."""
        events = self.list_active_events()
        self._reset_conditions()
        return events

    def list_active_events(self) -> list[Event]:
        """Return the active events as if they ended with the last frame."""
        end_s = self._state.time_s if self._state else 0.0
        return [_make_event(kind, trigger, end_s) for kind, trigger in self._active.items()]

    def _handle_discontinuity(self, time_s: float) -> list[Event]:
        if self._state is None:
            return []
        previous_interval_s, self._frame_interval_s = self._frame_interval_s, time_s - self._state.time_s
        if self._frame_interval_s < 0:
            self._reset_windows()
        is_gap = is_frame_gap(self._frame_interval_s, previous_interval_s, self._settings.longest_frame_gap_s)
        return self.finish() if is_gap else []

    def _accumulate_durations(self, start_s: float, end_s: float) -> None:
        if self._away.is_active:
            self._away_window.add_interval(start_s, end_s)
        elif self._on_road.get_trigger(self._settings.short_distraction_reset_s, end_s):
            self._away_window.clear()
        if self._state and self._state.observation and self._state.observation.eye_openness is not None:
            closure = self._closure.get_trigger(self._settings.ordinary_blink_s, end_s)
            self._drowsiness.add_visible_time(start_s, end_s, closure)
        self._drowsiness.update(end_s)

    def _update_conditions(self, observation: Observation | None, elapsed_s: float, time_s: float) -> list[Event]:
        """Apply `observation` to every timer, and return the blink that it ends, if any."""
        direction, openness = self.direction, observation.eye_openness if observation else None
        self._expression.update(observation, EventType.YAWN in self._active, elapsed_s)
        if observation is None:
            direction.handle_face_lost()
        else:
            direction.update(observation, self._expression.has_expression, elapsed_s, time_s)
        self._closure.update(openness, direction.is_head_down, self._expression.has_expression, time_s)
        if is_asleep := self._closure.get_trigger(self._settings.microsleep_s, time_s):
            direction.look = Look()  # a sleeper looks nowhere
        self._away.update(direction.look.is_away, time_s)
        self._on_road.update(observation is not None and not direction.look.is_away, time_s)
        self._absence.update(not (observation or direction.look.is_away or is_asleep), time_s)
        # None instead of False, so that one readable frame does not restart the timer.
        self._eyes_hidden.update((observation is not None and openness is None) or None, time_s)
        self._yawn.update(self._expression.is_yawning, time_s)
        blink = self._blinks.update(openness, time_s)
        return [Event(EventType.BLINK, *blink, blink.start_s)] if blink else []

    def _find_triggers(self, time_s: float) -> dict[EventType, Trigger]:
        """Return the events whose conditions hold at `time_s`, the most urgent first."""
        settings, away_s = self._settings, self._away_window.get_total_s(time_s)
        long_glance = self._away.get_trigger(settings.long_distraction_s, time_s)
        # This alert lasts until the reset, even as old glances leave the window.
        short_glances = self._active.get(EventType.SHORT_DISTRACTION) if away_s else None
        if not short_glances and (excess_s := away_s - settings.short_distraction_s) >= -TIME_TOLERANCE_S:
            short_glances = self._away_window.make_trigger(time_s - max(excess_s, 0))
        unresponsive = [self._closure.get_trigger(settings.unresponsive_shut_s, time_s)]
        for alert in (long_glance, short_glances):
            if alert and self._away.start_s is not None and (delay_s := alert.start_s - self._away.start_s) >= 0:
                unresponsive.append(self._away.get_trigger(delay_s + settings.unresponsive_away_s, time_s))
        triggers = {
            EventType.UNRESPONSIVE: min(filter(None, unresponsive), default=None),
            EventType.SLEEP: self._closure.get_trigger(settings.sleep_s, time_s),
            EventType.MICROSLEEP: self._closure.get_trigger(settings.microsleep_s, time_s),
            EventType.LONG_DISTRACTION: long_glance,
            EventType.SHORT_DISTRACTION: short_glances,
            EventType.DROWSY: self._drowsiness.trigger,
            EventType.NO_DRIVER: self._absence.get_trigger(settings.no_driver_s, time_s),
            EventType.EYES_NOT_VISIBLE: self._eyes_hidden.get_trigger(settings.eyes_not_visible_s, time_s),
            EventType.YAWN: self._yawn.get_trigger(settings.yawn_s, time_s),
        }
        return {kind: trigger for kind, trigger in triggers.items() if trigger}

    def _classify_attention(self, observation: Observation | None, closure: Trigger | None) -> Attention:
        if self.direction.look.is_away:
            return Attention.AWAY
        if closure:
            return Attention.EYES_CLOSED
        if observation is None:
            return Attention.NO_FACE
        if self.direction.look.zone is None:
            return Attention.CALIBRATING
        return Attention.EYES_NOT_VISIBLE if observation.eye_openness is None else Attention.ON_ROAD


def _make_event(kind: EventType, trigger: Trigger, end_s: float) -> Event:
    return Event(kind, trigger.start_s if kind.is_alert else trigger.onset_s, end_s, trigger.onset_s)
