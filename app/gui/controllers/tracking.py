"""Starts and stops sessions, and applies the tracking preferences to them."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal

from mvface.app.gui.controllers.driver import DriverController
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preference_keys import PreferenceKey
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.video_view import VideoView
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig

_TRACKING_KEYS = (
    preference_keys.METHOD,
    preference_keys.MAX_FACES,
    preference_keys.SMOOTHING,
    preference_keys.SHOW_DRIVER_VIEW,
)


class TrackingController(QObject):
    """Owns the current session. All of its signals are emitted on the GUI thread.

    Attributes:
        session: The current session, or None.
        session_opened: Emitted with each new session, before it starts.
        state_changed: Emitted when the session's state has changed.
        result_ready: Emitted when the session has a new result.
    """

    session_opened = Signal(Session)
    state_changed = Signal()
    result_ready = Signal()

    def __init__(
        self,
        video_view: VideoView,
        preferences: Preferences,
        model_directory: Path | None,
        driver: DriverController,
    ) -> None:
        super().__init__(video_view)
        self.session: Session | None = None
        self._video_view = video_view
        self._preferences = preferences
        self._model_directory = model_directory
        self._driver = driver
        preferences.changed.connect(self._handle_preference_change)

    def open_source(self, source_name: str) -> None:
        """Replace the current session with one that tracks `source_name`."""
        self.close_session()
        self.session = session = Session(source_name, self._build_tracker_config(), self._preferences.get_camera_mode())
        session.state_changed.connect(self.state_changed, Qt.ConnectionType.QueuedConnection)
        session.result_ready.connect(self.result_ready, Qt.ConnectionType.QueuedConnection)
        self.session_opened.emit(session)
        self._configure_session(session)
        session.start()
        self.state_changed.emit()

    def close_session(self) -> None:
        """Stop the current session, if any, without waiting for its thread."""
        if self.session:
            self._driver.set_session(None)
            self.session.stop()
            self.session = None

    def _build_tracker_config(self) -> TrackerConfig:
        config = replace(self._preferences.get_tracker_config(), models=self._model_directory)
        if self._preferences.get_value(preference_keys.SHOW_DRIVER_VIEW):
            # As in `mvface monitor`, the user's face count does not apply.
            return replace(config, max_faces=DEFAULT_CONFIG.max_faces).for_driver_monitoring()
        return config

    def _configure_session(self, session: Session) -> None:
        session.configure_tracking(self._build_tracker_config())
        self._driver.set_session(session if self._preferences.get_value(preference_keys.SHOW_DRIVER_VIEW) else None)

    def _handle_preference_change(self, key: PreferenceKey) -> None:
        if self.session and key in _TRACKING_KEYS:
            self._configure_session(self.session)
            self._retrack_static_frame(self.session)

    def _retrack_static_frame(self, session: Session) -> None:
        """Track a paused frame or a still image again, so that new settings take effect immediately."""
        state, result = session.state, self._video_view.result
        if result is None:
            return
        if state.playback and state.is_paused:
            state.playback.seek(result.time_s)
        elif state.has_ended and state.pipeline and not state.pipeline.source.is_live:
            self.open_source(session.source_name)
