"""Runs the driver monitor for a session, and keeps its states and events for display."""

import bisect
import math
import threading
from abc import ABC, abstractmethod
from operator import attrgetter
from pathlib import Path

from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.driver.result import apply_monitor, attach_driver_state
from mvface.driver.state import DriverState, Event
from mvface.errors import MvfaceError
from mvface.geometry.landmarks import get_center_and_size
from mvface.outputs.completeness import Completeness
from mvface.result import Result
from mvface.tracking.config import TrackerConfig
from mvface.utils.urls import redact_url

HISTORY_S = 15.0
_TIME_TOLERANCE_S = 1e-3
_get_time_s = attrgetter("time_s")


class DriverAnalysis(ABC):
    """The driver monitor's output for one source. All methods are thread-safe.

    Attributes:
        options: The monitor's options.
        is_ready_to_save: False while a file is still being analyzed.
        progress_message: Why the output is incomplete, or an empty string.
        completeness: How much of the source has been analyzed.
    """

    def __init__(self, source_name: str, options: DriverOptions) -> None:
        from mvface.driver.report import DriverReport  # deferred: Jinja would slow every startup

        self.options = options
        self.is_ready_to_save = True
        self.progress_message = ""
        self.completeness = Completeness()
        self._lock = threading.Lock()
        self._monitor = options.create_monitor()
        self._report = DriverReport(source_name)
        self._states: list[DriverState] = []

    @abstractmethod
    def apply_to_result(self, result: Result) -> Result:
        """Return a copy of `result` with the driver's state, and with only the driver's face."""

    def list_recent_states(self, time_s: float) -> list[DriverState]:
        """Return the states of the `HISTORY_S` seconds up to `time_s`."""
        with self._lock:
            return self._states[self._count_states(time_s - HISTORY_S) : self._count_states(time_s)]

    def list_events(self) -> list[Event]:
        """Return the events so far, including the active ones."""
        with self._lock:
            return self._report.events + self._monitor.list_active_events()

    def render_report(self) -> str:
        """Return the HTML report of the frames so far."""
        with self._lock:
            return self._report.render_html(self._monitor, self.completeness)

    # The caller of each method below holds `_lock`.

    def _count_states(self, time_s: float) -> int:
        return bisect.bisect(self._states, time_s + _TIME_TOLERANCE_S, key=_get_time_s)

    def _record_result(self, result: Result) -> Result:
        result = apply_monitor(self._monitor, result)
        self._report.add_result(result)
        self.completeness.record_frame(result)
        self._states.append(result.driver)
        return result


class LiveDriverAnalysis(DriverAnalysis):
    """Monitors the frames of a camera or a stream as they arrive."""

    def apply_to_result(self, result: Result) -> Result:
        with self._lock:
            del self._states[: self._count_states(result.time_s - HISTORY_S)]
            return self._record_result(result)

    def set_options(self, options: DriverOptions) -> None:
        """Apply `options` from the next frame on. Past events are kept."""
        with self._lock:
            self._report.add_events(self._monitor.finish())
            self.options, self._monitor = options, options.create_monitor()


class FileDriverAnalysis(DriverAnalysis):
    """Monitors a whole file once, on its own thread, as `mvface monitor` does. Playback only looks up the states."""

    def __init__(self, location: Path | str, options: DriverOptions, tracker_config: TrackerConfig) -> None:
        super().__init__(str(location) if isinstance(location, Path) else redact_url(location), options)
        self.tracker_config = tracker_config
        self.is_ready_to_save = False
        self.progress_message = "Analyzing…"
        self._driver_locations: list[tuple[float, float, float] | None] = []  # per state: center x and y, and size
        self._cancellation = CancellationToken()
        job = Job(location, tracker_config=tracker_config)
        threading.Thread(target=self._analyze_file, args=(job,), name="mvface driver analysis").start()

    def cancel(self) -> None:
        """Stop the analysis, without waiting for its thread."""
        self._cancellation.cancel()

    def apply_to_result(self, result: Result) -> Result:
        """If the analysis has not reached `result`, it is returned unchanged."""
        with self._lock:
            index = self._count_states(result.time_s) - 1
            if index < 0 or self._states[-1].time_s < result.time_s - _TIME_TOLERANCE_S:
                return result
            state, location = self._states[index], self._driver_locations[index]
        faces = [
            face
            for face in result.faces
            if location and math.dist(get_center_and_size(face.box), location) < location[2] / 2
        ]
        return attach_driver_state(result, state, next(iter(faces), None))

    def _analyze_file(self, job: Job) -> None:
        try:
            self.completeness = run_job(
                job, lambda _, result: self._add_result(result), self._cancellation
            ).completeness
        except MvfaceError as error:
            self.completeness.decode_error = str(error)
        self.completeness.has_omitted_faces = False  # passengers are not monitored
        self.progress_message = self.completeness.decode_error and f"Incomplete: {self.completeness.decode_error}"
        self.is_ready_to_save = True

    def _add_result(self, result: Result) -> None:
        with self._lock:
            faces = self._record_result(result).faces
            self._driver_locations.append(get_center_and_size(faces[0].box) if faces else None)
