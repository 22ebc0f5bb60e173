"""Summarizes a drive: time in each state, headline figures, and episodes."""

from collections.abc import Iterable
from typing import NamedTuple

from mvface.driver.state import Attention, DriverState, Event, EventType

_UNCLASSIFIED_STATES = (Attention.CALIBRATING, Attention.NO_FACE, Attention.EYES_NOT_VISIBLE)
_MIN_BLINK_RATE_TIME_S = 5.0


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


class DriveStatistics:
    """Accumulates the states of one drive.

    Attributes:
        durations_s: The time spent in each state.
        outage_s: The time in gaps between frames, which belongs to no state.
        longest_glance_s: The longest continuous time looking away.
        peak_perclos: The highest PERCLOS, or None if it was never computed.
        eyes_visible_s: The time during which the eyes could be read.
    """

    def __init__(self) -> None:
        self.durations_s = dict.fromkeys(Attention, 0.0)
        self.outage_s = 0.0
        self.longest_glance_s = 0.0
        self.peak_perclos: float | None = None
        self.eyes_visible_s = 0.0
        self._last_state: DriverState | None = None
        self._glance_s = 0.0

    def add_state(self, state: DriverState) -> None:
        """Record `state`. The previous state is assumed to have held until now, except across a discontinuity."""
        previous, self._last_state = self._last_state, state
        if state.perclos is not None:
            self.peak_perclos = max(state.perclos, self.peak_perclos or 0)
        if previous is None:
            return
        elapsed_s = state.elapsed_s
        if not elapsed_s and state.time_s != previous.time_s:
            self.outage_s += max(state.time_s - previous.time_s, 0)
            self._glance_s = 0.0
            return
        self.durations_s[previous.attention] += elapsed_s
        self._glance_s = self._glance_s + elapsed_s if previous.attention is Attention.AWAY else 0.0
        self.longest_glance_s = max(self.longest_glance_s, self._glance_s)
        if previous.observation and previous.observation.eye_openness is not None:
            self.eyes_visible_s += elapsed_s

    @property
    def total_s(self) -> float:
        return self.outage_s + sum(self.durations_s.values())

    @property
    def unclassified_s(self) -> float:
        """The time without frames, without a face, without readable eyes, or in calibration."""
        return self.outage_s + sum(self.durations_s[attention] for attention in _UNCLASSIFIED_STATES)

    @property
    def off_road_fraction(self) -> float | None:
        """The fraction of the classified time with the eyes away or closed, or None if no time was classified."""
        off_road_s = self.durations_s[Attention.AWAY] + self.durations_s[Attention.EYES_CLOSED]
        classified_s = off_road_s + self.durations_s[Attention.ON_ROAD]
        return off_road_s / classified_s if classified_s else None

    def compute_blinks_per_minute(self, blink_count: int) -> float | None:
        """Return the rate of `blink_count` blinks while the eyes were readable, or None if that was too brief."""
        return 60 * blink_count / self.eyes_visible_s if self.eyes_visible_s >= _MIN_BLINK_RATE_TIME_S else None
