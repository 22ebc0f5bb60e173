"""Summarizes a drive: time in each state, headline figures, and episodes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mvface.driver.state import Attention, DriverState, Drowsiness, Event, EventType
from mvface.driver.targets import Target

_UNCLASSIFIED_STATES = (Attention.CALIBRATING, Attention.NO_FACE, Attention.EYES_NOT_VISIBLE)
_MIN_BLINK_RATE_TIME_S = 5.0
_LEVELS = tuple(Drowsiness)


class Episode(NamedTuple):
    """One cause, such as an eye closure, and the events that it escalated through.

    Attributes:
        kinds: The types of those events, the most urgent first.
        onset_s: When the cause began.
        end_s: When the last event ended.
        alert_s: When the first alert fired, or None for a yawn.
    """

    kinds: list[EventType]
    onset_s: float
    end_s: float
    alert_s: float | None


def group_episodes(events: Iterable[Event]) -> list[Episode]:
    """Return the episodes of `events` in chronological order. Blinks are omitted."""
    groups: dict[tuple[float, bool], list[Event]] = {}
    for event in events:
        if event.kind is not EventType.BLINK:
            groups.setdefault((event.onset_s, event.kind.is_alert), []).append(event)
    return [
        Episode(
            [kind for kind in EventType if any(event.kind is kind for event in group)],
            onset_s,
            max(event.end_s for event in group),
            min(event.start_s for event in group) if is_alert else None,
        )
        for (onset_s, is_alert), group in sorted(groups.items())
    ]


class StateRun(NamedTuple):
    """The time from `start_s` to `end_s`, spent in the state `attention`."""

    attention: Attention
    start_s: float
    end_s: float


class DriveStatistics:
    """Accumulates the states of one drive. A closure counts from its onset, as its episode does.

    Attributes:
        outage_s: The time in gaps between frames, which belongs to no state.
        peak_perclos: The highest PERCLOS, or None if it was never computed.
        peak_drowsiness: The highest drowsiness level, or None if it was never computed.
        eyes_visible_s: The time during which the eyes could be read.
        target_durations_s: The time spent looking at each named target.
    """

    def __init__(self) -> None:
        self.outage_s = 0.0
        self.peak_perclos: float | None = None
        self.peak_drowsiness: Drowsiness | None = None
        self.eyes_visible_s = 0.0
        self.target_durations_s = defaultdict[Target, float](float)
        self._runs: list[StateRun] = []
        self._last_state: DriverState | None = None

    def add_state(self, state: DriverState) -> None:
        """Record `state`. The previous state is assumed to have held until now, except across a discontinuity."""
        previous, self._last_state, runs = self._last_state, state, self._runs
        if state.perclos is not None and state.drowsiness:
            self.peak_perclos = max(state.perclos, self.peak_perclos or 0)
            self.peak_drowsiness = max(state.drowsiness, self.peak_drowsiness or state.drowsiness, key=_LEVELS.index)
        if previous is None:
            return
        if not state.elapsed_s:
            self.outage_s += max(state.time_s - previous.time_s, 0)
            return
        start_s = previous.time_s
        if previous.attention is Attention.EYES_CLOSED and previous.closure_onset_s is not None:
            start_s = previous.closure_onset_s
            while runs and start_s <= runs[-1].start_s < runs[-1].end_s <= previous.time_s:
                runs.pop()
            if runs and runs[-1].start_s < start_s < runs[-1].end_s:
                runs[-1] = runs[-1]._replace(end_s=start_s)
        if runs and (runs[-1].attention, runs[-1].end_s) == (previous.attention, start_s):
            start_s = runs.pop().start_s
        runs.append(StateRun(previous.attention, start_s, state.time_s))
        if previous.target:
            self.target_durations_s[previous.target] += state.elapsed_s
        if previous.observation and previous.observation.eye_openness is not None:
            self.eyes_visible_s += state.elapsed_s

    def list_durations_s(self, *attentions: Attention) -> list[float]:
        """Return the duration of each continuous period in one of `attentions`."""
        return [run.end_s - run.start_s for run in self._runs if run.attention in attentions]

    @property
    def total_s(self) -> float:
        return self.outage_s + sum(self.list_durations_s(*Attention))

    @property
    def unclassified_s(self) -> float:
        """The time without frames, without a face, without readable eyes, or in calibration."""
        return self.outage_s + sum(self.list_durations_s(*_UNCLASSIFIED_STATES))

    def compute_blinks_per_minute(self, blink_count: int) -> float | None:
        """Return the rate of `blink_count` blinks while the eyes were readable, or None if that was too brief."""
        return 60 * blink_count / self.eyes_visible_s if self.eyes_visible_s >= _MIN_BLINK_RATE_TIME_S else None
