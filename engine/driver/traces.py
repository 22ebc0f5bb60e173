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
        get_thresholds: Returns the values at which a rule applies.
    """

    name: str
    ticks: dict[float, str]
    get_value: Callable[[DriverState], float | None]
    get_thresholds: Callable[[DriverSettings], tuple[float, ...]]

    @property
    def limits(self) -> tuple[float, float]:
        return min(self.ticks), max(self.ticks)


TRACES = (
    Trace(
        "Looking sideways",
        {-60: "60° left", 0: "road", 60: "60° right"},
        lambda state: state.offset and state.offset.yaw_deg,
        lambda settings: (-settings.away_side_deg, settings.away_side_deg),
    ),
    Trace(
        "Looking up or down",
        {-45: "45° down", 0: "road", 45: "45° up"},
        lambda state: state.offset and state.offset.pitch_deg,
        lambda settings: (-settings.away_down_deg, settings.away_up_deg),
    ),
    Trace(
        "Eye openness",
        {0: "closed", 0.5: "50%", 1: "open"},
        lambda state: state.observation and state.observation.eye_openness,
        lambda settings: (settings.shut_below,),
    ),
    Trace(
        "Mouth opening",
        {0: "closed", 0.3: "0.3", 0.6: "0.6"},
        lambda state: state.observation and state.observation.mouth_opening,
        lambda settings: (settings.yawn_above,),
    ),
    Trace(
        "PERCLOS",
        {0: "0%", 0.25: "25%", 0.5: "50%"},
        lambda state: state.perclos,
        lambda settings: (settings.drowsy_perclos,),
    ),
)


def get_trace_values(state: DriverState) -> list[float]:
    """Return the value of each of `TRACES` in `state`, with NaN for unknown values."""
    return [math.nan if (value := trace.get_value(state)) is None else value for trace in TRACES]
