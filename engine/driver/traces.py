"""The table of plotted signals, which the GUI and the report share."""

import math
from collections.abc import Callable
from typing import NamedTuple

from mvface.driver.settings import DriverSettings
from mvface.driver.state import DriverState


class Trace(NamedTuple):
    """One signal over time.

    Attributes:
        name: The plot's title.
        ticks: The label of each marked value, in ascending order. The first and the last are the axis limits.
        get_value: Returns the value in a state, or None if it is unknown.
        get_thresholds: Returns the value at which the condition starts, and the one at which it ends.
    """

    name: str
    ticks: dict[float, str]
    get_value: Callable[[DriverState], float | None]
    get_thresholds: Callable[[DriverSettings], tuple[float, float]]

    @property
    def limits(self) -> tuple[float, float]:
        return min(self.ticks), max(self.ticks)


TRACES = (
    Trace(
        "Looking away",
        {0: "road", 1: "limit", 2.5: "far"},
        lambda state: state.road_distance,
        lambda settings: (1, settings.back_on_road_distance),
    ),
    Trace(
        "Eye openness",
        {0: "closed", 0.5: "50%", 1: "open"},
        lambda state: state.observation and state.observation.eye_openness,
        lambda settings: (settings.shut_below, settings.open_again_above),
    ),
    Trace(
        "Mouth opening",
        {0: "closed", 0.3: "0.3", 0.6: "0.6"},
        lambda state: state.observation and state.observation.mouth_opening,
        lambda settings: (settings.yawn_above, settings.yawn_over_below),
    ),
    Trace(
        "PERCLOS",
        {0: "0%", 0.25: "25%", 0.5: "50%"},
        lambda state: state.perclos,
        lambda settings: (settings.drowsy_perclos, settings.alert_again_perclos),
    ),
)


def get_trace_values(state: DriverState) -> list[float]:
    """Return the value of each of `TRACES` in `state`, with NaN for unknown values."""
    return [math.nan if (value := trace.get_value(state)) is None else value for trace in TRACES]
