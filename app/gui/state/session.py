"""Tracks one source on a worker thread, so that the GUI thread never blocks."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mvface.app.gui.state.driver_analysis import DriverAnalysis, FileDriverAnalysis
from mvface.app.gui.state.recorder import AsyncRecorder
from mvface.app.runtime.omitted_faces import OmittedFaceCheck
from mvface.app.runtime.precompile import precompile_kernels
from mvface.driver.result import get_driver_state
from mvface.errors import MvfaceError
from mvface.face import Face
from mvface.pipeline import Pipeline, open_pipeline
from mvface.result import Result
from mvface.sources.config import SourceConfig
from mvface.sources.devices.camera_mode import CameraMode
from mvface.sources.factory import DEMO_NAMES, is_url_without_scheme, open_source, resolve_source
from mvface.sources.playback import Playback
from mvface.tracking.config import TrackerConfig
from mvface.utils.urls import redact_url

_CAMERA_LOCK = threading.Lock()  # a camera cannot be reopened until the previous session has released it


@dataclass(frozen=True)
class SessionState:
    """An immutable snapshot of a `Session`.

    Attributes:
        tracker_config: The current tracker settings.
        startup_message: The current startup step, for display. Empty once the first result has arrived.
        driver_analysis: The driver analysis that is applied to each result, if any.
        recorder: The recorder that receives each result, if any.
        pipeline: The pipeline, once the source is open.
        error_message: The error that ended the session, if any.
        has_ended: Whether the worker thread has finished.
        has_omitted_faces: Whether more faces are in view than the tracker has slots for.
    """

    tracker_config: TrackerConfig
    startup_message: str
    driver_analysis: DriverAnalysis | None = None
    recorder: AsyncRecorder | None = None
    pipeline: Pipeline | None = None
    error_message: str = ""
    has_ended: bool = False
    has_omitted_faces: bool = False

    @property
    def playback(self) -> Playback | None:
        """The playback controls, while the source is an open file."""
        source = self.pipeline.source if self.pipeline and not self.has_ended else None
        return source if isinstance(source, Playback) else None

    @property
    def is_paused(self) -> bool:
        return self.playback is not None and self.playback.is_paused

    @property
    def warning_message(self) -> str:
        """Why frames are missing from a source that is still open."""
        return self.pipeline.source.warning_message if self.pipeline else ""


class Session(QObject):
    """One source, tracked on a worker thread.

    The GUI thread calls the public methods. All mutable data is private and guarded by one lock, which is never held
    during I/O or tracking. The signals carry no data: the GUI reads the latest values, so no backlog can accumulate.

    Attributes:
        location: The camera index, URL or path that `source_name` resolves to.
        state_changed: Emitted by the worker thread after it changes `state`.
        result_ready: Emitted when there is a new result, at most once per call to `take_latest_result`.
    """

    state_changed = Signal()
    result_ready = Signal()

    def __init__(self, source_name: str, tracker_config: TrackerConfig, camera_mode: CameraMode) -> None:
        super().__init__()
        self.source_name = source_name
        self.location = resolve_source(source_name)
        self._camera_mode = camera_mode

        self._lock = threading.Lock()  # guards every attribute below
        self._state = SessionState(tracker_config, startup_message=f"Opening {self.title}…")
        self._latest_result: Result | None = None
        self._tracked_result: Result | None = None  # `_latest_result` before the driver analysis
        self._skipped_count = 0
        self._is_signal_pending = False
        self._is_stop_requested = False

    @property
    def camera_index(self) -> int | None:
        """The camera's index, or None if the source is not a camera."""
        return self.location if isinstance(self.location, int) else None

    @property
    def title(self) -> str:
        """The source's display name. It never contains a password."""
        if isinstance(self.location, Path):
            if is_url_without_scheme(self.location):
                return "the source"
            return "the synthetic demo" if self.source_name in DEMO_NAMES else self.location.name
        return redact_url(self.location) if isinstance(self.location, str) else f"camera {self.location}"

    @property
    def state(self) -> SessionState:
        """The current snapshot. Read it once to get consistent values."""
        with self._lock:
            return self._state

    @property
    def dropped_count(self) -> int:
        """The number of frames that the pipeline dropped or the GUI did not display."""
        with self._lock:
            pipeline, skipped_count = self._state.pipeline, self._skipped_count
        return skipped_count + (pipeline.dropped_count if pipeline else 0)

    def start(self) -> None:
        """Start the worker thread."""
        threading.Thread(target=self._run_worker, name="mvface session").start()

    def stop(self) -> None:
        """Ask the worker thread to finish, without waiting for it."""
        with self._lock:
            self._is_stop_requested = True
            pipeline = self._state.pipeline
        if pipeline:
            pipeline.stop()

    def configure_tracking(self, tracker_config: TrackerConfig) -> None:
        """Apply `tracker_config` from the next frame on."""
        with self._lock:
            self._state = replace(self._state, tracker_config=tracker_config)
            if self._state.pipeline:
                self._state.pipeline.tracker.config = tracker_config

    def set_driver_analysis(self, analysis: DriverAnalysis | None) -> None:
        """Apply `analysis` from the next frame on."""
        with self._lock:
            self._state = replace(self._state, driver_analysis=analysis)

    def update_paused_result(self) -> None:
        """Look up the latest result in a file's driver analysis again, which may have reached it or been replaced."""
        with self._lock:
            analysis, result = self._state.driver_analysis, self._latest_result
            if isinstance(analysis, FileDriverAnalysis) and result and self._tracked_result:
                updated = analysis.apply_to_result(self._tracked_result)
                if get_driver_state(updated) is not get_driver_state(result):
                    self._latest_result = updated

    def set_recorder(self, recorder: AsyncRecorder | None) -> None:
        """Send results to `recorder`, starting with the current one so that a paused source still records a frame."""
        with self._lock:
            self._state = replace(self._state, recorder=recorder)
            if recorder and self._latest_result:
                recorder.add_result(self._latest_result)

    def take_latest_result(self) -> Result | None:
        """Return the latest result, and allow `result_ready` to be emitted again."""
        with self._lock:
            self._is_signal_pending = False
            return self._latest_result

    def list_tracked_faces(self) -> list[Face]:
        """Return all faces in the latest frame, including passengers."""
        with self._lock:
            return self._tracked_result.faces if self._tracked_result else []

    # The remaining methods run on the worker thread.

    def _run_worker(self) -> None:
        error_message = ""
        try:
            with nullcontext() if self.camera_index is None else _CAMERA_LOCK:
                self._track_source()
        except MvfaceError as error:
            error_message = str(error)
        except Exception as error:
            error_message = f"tracking {self.title} failed unexpectedly: {error}"
            raise
        finally:
            with self._lock:
                self._state = replace(self._state, error_message=error_message, has_ended=True)
            self.state_changed.emit()

    def _track_source(self) -> None:
        source = open_source(
            self.source_name, SourceConfig(realtime=True, waits_at_end=True, camera_mode=self._camera_mode)
        )
        self._set_startup_message("Preparing the tracker. This takes longer on the first run…")
        precompile_kernels(self.state.tracker_config)
        with open_pipeline(source, self.state.tracker_config) as pipeline:
            with self._lock:
                self._state = replace(self._state, pipeline=pipeline)
                pipeline.tracker.config = self._state.tracker_config  # it may have changed during startup
                if self._is_stop_requested:
                    return
            self._set_startup_message(f"Waiting for the first frame from {self.title}…")
            omitted_faces = OmittedFaceCheck()
            for result in pipeline:
                self._publish_result(result)
                state = self.state
                if omitted_faces.update(result, state.tracker_config) != state.has_omitted_faces:
                    with self._lock:
                        self._state = replace(self._state, has_omitted_faces=not state.has_omitted_faces)

    def _publish_result(self, tracked_result: Result) -> None:
        state = self.state
        result = state.driver_analysis.apply_to_result(tracked_result) if state.driver_analysis else tracked_result
        with self._lock:
            self._tracked_result, self._latest_result = tracked_result, result
            if self._state.recorder:
                self._state.recorder.add_result(result)
            was_signal_pending, self._is_signal_pending = self._is_signal_pending, True
            if was_signal_pending:
                self._skipped_count += 1
        if state.startup_message:
            self._set_startup_message("")
        if not was_signal_pending:
            self.result_ready.emit()

    def _set_startup_message(self, message: str) -> None:
        with self._lock:
            self._state = replace(self._state, startup_message=message)
        self.state_changed.emit()
