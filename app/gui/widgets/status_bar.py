"""The status bar: the tracker's state and its performance statistics."""

import statistics
from collections import deque
from typing import NamedTuple

from PySide6.QtWidgets import QLabel, QStatusBar

from mvface.app.gui.state.session import Session, SessionState
from mvface.result import Result
from mvface.utils.formatting import format_count

_WINDOW_FRAME_COUNT = 30
_METRIC_TOOLTIPS = {
    "format": "Resolution and measured frame rate of the source",
    "tracking": "Tracking time per frame",
    "latency": "Time from capturing a frame to displaying it",
    "dropped": "Frames skipped to keep up with the source",
}


class _FrameTiming(NamedTuple):
    frame_index: int
    captured_s: float
    tracking_s: float


class StatusBar(QStatusBar):
    """Shows the session's state in `state_label`, and statistics of recent frames in `metric_labels`."""

    def __init__(self) -> None:
        super().__init__()
        self.state_label = QLabel(margin=2)
        self.state_label.setMinimumWidth(1)
        self.addWidget(self.state_label, 1)
        self.metric_labels = {name: QLabel(indent=10) for name in _METRIC_TOOLTIPS}
        for name, label in self.metric_labels.items():
            label.setToolTip(_METRIC_TOOLTIPS[name])
            self.addPermanentWidget(label)
        self._timings: deque[_FrameTiming] = deque(maxlen=_WINDOW_FRAME_COUNT)
        self._latencies_s: deque[float] = deque(maxlen=_WINDOW_FRAME_COUNT)

    def clear_statistics(self) -> None:
        """Discard the measurements of previous frames."""
        self._timings.clear()
        self._latencies_s.clear()

    def add_result(self, result: Result) -> None:
        """Record the timing of `result`."""
        if self._timings and not 0 < result.index - self._timings[-1].frame_index < _WINDOW_FRAME_COUNT:  # a seek
            self._timings.clear()
        self._timings.append(_FrameTiming(result.index, result.captured_s, result.tracking_s))

    def add_latency(self, latency_s: float) -> None:
        """Record `latency_s`, the time from a frame's capture to its display."""
        self._latencies_s.append(latency_s)

    def refresh(self, session: Session | None, result: Result | None) -> None:
        """Update the labels from `session` and the displayed `result`."""
        metric_texts = {}
        if session is None or result is None:
            self.state_label.setText("Opening" if session and not session.state.has_ended else "No source")
        else:
            state = session.state
            hint = (
                "; more faces are in view: raise Faces" if state.has_omitted_faces and not state.driver_analysis else ""
            )
            self.state_label.setText(_format_state(state, len(result.faces)) + hint)
            if state.is_paused or state.has_ended:
                self.clear_statistics()
            metric_texts = self._format_metrics(result, session.dropped_count)
        for name, label in self.metric_labels.items():
            label.setText(metric_texts.get(name, ""))

    def _format_metrics(self, result: Result, dropped_count: int) -> dict[str, str]:
        width_px, height_px = result.size_px
        texts = {"format": f"{width_px}x{height_px}", "dropped": f"{dropped_count} dropped"}
        if len(self._timings) > 1 and self._latencies_s:
            first, last = self._timings[0], self._timings[-1]
            rate_hz = (last.frame_index - first.frame_index) / (last.captured_s - first.captured_s)
            tracking_s = statistics.mean(timing.tracking_s for timing in self._timings)
            texts["format"] += f", {rate_hz:.0f} fps"
            texts["tracking"] = f"tracking {1000 * tracking_s:.1f} ms"
            texts["latency"] = f"latency {1000 * statistics.median(self._latencies_s):.0f} ms"
        return texts


def _format_state(state: SessionState, face_count: int) -> str:
    if state.error_message:
        return "Stopped"
    if state.is_paused:
        return "Paused"
    if state.warning_message and not state.playback:
        return "Waiting for the source"
    return f"Tracking {format_count(face_count, 'face')}" if face_count else "Searching for a face"
