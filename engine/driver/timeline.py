"""The report's time series, at a bounded resolution, as SVG paths."""

import itertools
import math

import numpy as np

from mvface.driver.state import Attention, DriverState
from mvface.driver.statistics import StateRun
from mvface.driver.traces import TRACES, get_trace_values

_MAX_BIN_COUNT = 1600  # beyond it, adjacent bins merge, so that memory and file size stay bounded
# A bin shows the last of its states in this order, so that a short closure stays visible in a long drive.
_STATES_BY_PRIORITY = (
    None,  # an outage
    Attention.ON_ROAD,
    Attention.CALIBRATING,
    Attention.EYES_NOT_VISIBLE,
    Attention.NO_FACE,
    Attention.AWAY,
    Attention.EYES_CLOSED,
)
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MAX_TICK_COUNT = 8


class DriverTimeline:
    """Bins the states of one drive. Positions are percentages of the plot's width and height."""

    def __init__(self) -> None:
        self._start_s = self._end_s = 0.0
        self._is_empty = True
        self._bin_duration_s = 1 / 60
        # Per bin: the minimum and the negated maximum, so that one `fmin` updates both, of each trace and the state.
        self._extremes = np.full((_MAX_BIN_COUNT, 2, len(TRACES) + 1), np.nan)

    def add_state(self, state: DriverState) -> None:
        """Record `state`."""
        if self._is_empty:
            self._start_s, self._end_s, self._is_empty = state.time_s, state.time_s, False
        previous_end_s, self._end_s = self._end_s, max(self._end_s, state.time_s)
        offset_s = max(state.time_s - self._start_s, 0)
        while offset_s >= _MAX_BIN_COUNT * self._bin_duration_s:
            merged = np.fmin(self._extremes[::2], self._extremes[1::2])
            self._extremes = np.concatenate([merged, np.full_like(merged, np.nan)])
            self._bin_duration_s *= 2
        values = np.array([*get_trace_values(state), _STATES_BY_PRIORITY.index(state.attention)])
        bin_index = int(offset_s / self._bin_duration_s)
        if not state.elapsed_s:
            previous_bin_index = int((previous_end_s - self._start_s) / self._bin_duration_s)
            self._extremes[previous_bin_index + 1 : bin_index, :, -1] = _STATES_BY_PRIORITY.index(None)
        if state.attention is Attention.EYES_CLOSED and state.closure_onset_s is not None:
            onset_bin_index = int(max(state.closure_onset_s - self._start_s, 0) / self._bin_duration_s)
            self._extremes[onset_bin_index:bin_index, 1, -1] = -values[-1]
        bin_extremes = self._extremes[bin_index]
        np.fmin(bin_extremes, (values, -values), out=bin_extremes)

    def get_x(self, time_s: float) -> float:
        """Return the horizontal position of `time_s`."""
        return round(100 * (time_s - self._start_s) / max(self._end_s - self._start_s, 1e-3), 2)

    def list_tick_times_s(self) -> list[int]:
        """Return round times at which to label the horizontal axis."""
        min_step_s = (self._end_s - self._start_s) / _MAX_TICK_COUNT
        step_s = next((step_s for step_s in _TICK_STEPS_S if step_s >= min_step_s), 3600 * math.ceil(min_step_s / 3600))
        return list(range(step_s * math.ceil(self._start_s / step_s), int(self._end_s) + 1, step_s))

    def list_state_runs(self) -> list[StateRun]:
        """Return the consecutive runs of equal states. Outages are omitted."""
        times_s, extremes = self._get_filled_bins()
        priorities = -extremes[:, 1, -1]
        starts = np.flatnonzero(np.diff(priorities, prepend=-1))
        bounds_s = itertools.pairwise([*times_s[starts].tolist(), self._end_s])
        return [
            StateRun(attention, *bound_s)
            for priority, bound_s in zip(priorities[starts], bounds_s, strict=True)
            if (attention := _STATES_BY_PRIORITY[int(priority)])
        ]

    def build_svg_path(self, trace_index: int) -> str:
        """Return the curve of one of `TRACES`. It is interrupted where the value is unknown."""
        times_s, extremes = self._get_filled_bins()
        y_ranges = get_y(trace_index, extremes[:, :, trace_index] * (1, -1))
        segments, command = [], "M"
        for time_s, (start_y, end_y) in zip(times_s.tolist(), y_ranges.tolist(), strict=True):
            if math.isnan(start_y):
                command = "M"
            else:
                segments.append(f"{command}{self.get_x(time_s)} {start_y:.1f}V{end_y:.1f}")
                command = "L"
        return "".join(segments)

    def _get_filled_bins(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the start times and the extremes of the bins that contain a frame or lie in an outage."""
        indices = np.flatnonzero(~np.isnan(self._extremes[:, 0, -1]))
        return self._start_s + indices * self._bin_duration_s, self._extremes[indices]


def get_y(trace_index: int, values: np.ndarray | float) -> np.ndarray:
    """Return the vertical positions of `values` in the plot of one of `TRACES`."""
    axis_min, axis_max = TRACES[trace_index].limits
    return 100 * np.clip((axis_max - values) / (axis_max - axis_min), 0, 1)
