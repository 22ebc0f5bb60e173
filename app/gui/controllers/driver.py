"""Owns the driver analysis of the current session, and applies the user's options to it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

from mvface.app.gui.controllers.output_paths import get_user_directory
from mvface.app.gui.state.driver_analysis import DriverAnalysis, FileDriverAnalysis, LiveDriverAnalysis
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.driver_settings_dialog import DriverSettingsDialog
from mvface.app.gui.widgets.notifications import Banner, format_error
from mvface.driver.monitor import DriverOptions
from mvface.driver.result import get_driver_state
from mvface.driver.settings import DriverSettings
from mvface.driver.sinks import format_events
from mvface.errors import OutputError
from mvface.geometry.landmarks import get_center_and_size
from mvface.outputs.files.validation import check_outputs
from mvface.outputs.files.writing import write_file
from mvface.tracking.config import DEFAULT_CONFIG


class DriverController(QObject):
    """Starts, reconfigures and saves the driver analysis.

    Attributes:
        options: The current options. Only their thresholds carry over to another source.
        analysis: The current analysis, or None.
        settings_dialog: The latest thresholds dialog, or None.
    """

    def __init__(self, window: QWidget, banner: Banner, settings: DriverSettings | None) -> None:
        super().__init__(window)
        self.options = DriverOptions(settings or DriverSettings())
        self.analysis: DriverAnalysis | None = None
        self.settings_dialog: DriverSettingsDialog | None = None
        self._window = window
        self._banner = banner
        self._session: Session | None = None

    def set_session(self, session: Session | None) -> None:
        """Analyze `session` with its current tracker settings, or stop analyzing if it is None."""
        if session is not self._session:
            self._set_analysis(None)
            self._session = session
            self.options = DriverOptions(self.options.settings)
        self.update_analysis()

    def set_options(self, **changes: Any) -> None:
        """Replace the fields of `options` that `changes` names. A file is then analyzed again from its start."""
        self.options = replace(self.options, **changes)
        self.update_analysis()

    def set_forward(self) -> None:
        """Fix the forward direction at the driver's current head direction."""
        state = self._session and get_driver_state(self._session.take_latest_result())
        if state and state.observation:
            self.set_options(forward=state.observation.direction)

    def select_driver_at(self, x_px: float, y_px: float) -> None:
        """Make the face at the image coordinates (`x_px`, `y_px`) the driver, if there is one."""
        for face in self._session.list_tracked_faces() if self._session else []:
            left, top, right, bottom = face.box
            if left <= x_px <= right and top <= y_px <= bottom:
                self.set_options(driver=get_center_and_size(face.box)[:2])
                return

    def edit_settings(self) -> None:
        """Open the thresholds dialog."""
        self.settings_dialog = dialog = DriverSettingsDialog(self._window, self.options.settings)
        dialog.accepted.connect(lambda: self.set_options(settings=dialog.settings))
        dialog.save_requested.connect(lambda: self._save_text("settings", "toml", dialog.settings.to_toml))
        dialog.open()

    def save_report(self) -> None:
        """Ask for a path, and write the HTML report."""
        if analysis := self.analysis:
            state = self._session and self._session.state
            if isinstance(analysis, LiveDriverAnalysis) and state and state.pipeline:
                analysis.completeness.record_end(state.pipeline.source, was_stopped=not state.has_ended)
            self._save_text("report", "html", analysis.render_report)

    def save_events(self) -> None:
        """Ask for a path, and write the events as JSON Lines."""
        if analysis := self.analysis:
            self._save_text("events", "jsonl", lambda: format_events(analysis.list_events()))

    def _save_text(self, content_name: str, suffix: str, render_text: Callable[[], str]) -> None:
        directory = get_user_directory(QStandardPaths.StandardLocation.DocumentsLocation)
        default_name = str(directory / f"driver {content_name}.{suffix}")
        name, _ = QFileDialog.getSaveFileName(self._window, f"Save the {content_name}", default_name, f"*.{suffix}")
        if not name:
            return
        path, location = Path(name), self._session and self._session.location
        try:
            check_outputs([path], location if isinstance(location, Path) else None, overwrite=True)  # the dialog asked
            write_file(path, render_text())
        except OutputError as error:
            self._banner.show_error(format_error(error))
        else:
            self._banner.show_file_message(f"Saved {path.name}", path)

    def update_analysis(self) -> None:
        """Start or reconfigure the analysis. Call this when the source opens: a URL may prove to be a file."""
        session, analysis = self._session, self.analysis
        if session is None:
            return
        location, pipeline = session.location, session.state.pipeline
        is_remote_file = isinstance(location, str) and pipeline and not pipeline.source.is_endless
        if is_remote_file or (isinstance(location, Path) and (location.is_file() or location.is_dir())):
            assert not isinstance(location, int)
            config = replace(session.state.tracker_config, smoothing=DEFAULT_CONFIG.smoothing)  # as in the command
            is_current = isinstance(analysis, FileDriverAnalysis) and analysis.tracker_config == config
            if not (is_current and analysis and analysis.options == self.options):
                self._set_analysis(FileDriverAnalysis(location, self.options, config))
        elif not isinstance(analysis, LiveDriverAnalysis):
            self._set_analysis(LiveDriverAnalysis(session.title, self.options))
        elif analysis.options != self.options:
            analysis.set_options(self.options)

    def _set_analysis(self, analysis: DriverAnalysis | None) -> None:
        if isinstance(self.analysis, FileDriverAnalysis):
            self.analysis.cancel()
        self.analysis = analysis
        if self._session:
            self._session.set_driver_analysis(analysis)
