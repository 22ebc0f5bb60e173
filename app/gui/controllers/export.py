"""Exports the open file: tracks all of its frames, or the marked range, into a new video and a CSV file."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from mvface.app.gui.controllers.output_paths import choose_video_targets
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.actions import create_action
from mvface.app.gui.widgets.export_dialog import ExportDialog
from mvface.app.gui.widgets.notifications import Banner, format_error
from mvface.app.gui.widgets.playback_toolbar import PlaybackToolbar
from mvface.app.runtime.job import Job
from mvface.errors import OutputError
from mvface.outputs.config import OutputConfig
from mvface.sources.config import SourceConfig
from mvface.sources.time_range import FULL_RANGE


class ExportController(QObject):
    """Owns the Export action.

    Attributes:
        dialog: The progress dialog of the latest export while it runs, or None.
    """

    def __init__(
        self, window: QWidget, banner: Banner, preferences: Preferences, playback_toolbar: PlaybackToolbar
    ) -> None:
        super().__init__(window)
        self.dialog: ExportDialog | None = None
        self.export_action = create_action(
            window, "&Export", "Ctrl+E", "Track and save the file or its marked range", self._start_export, "export"
        )
        self._window = window
        self._banner = banner
        self._preferences = preferences
        self._playback_toolbar = playback_toolbar
        self._session: Session | None = None

    def set_session(self, session: Session | None) -> None:
        """Enable the action if `session` is playing a file. Call this whenever the session or its state changes."""
        self._session = session
        self.export_action.setEnabled(bool(session and session.state.playback and isinstance(session.location, Path)))
        self.export_action.setText("&Export" if self._playback_toolbar.marked_range == FULL_RANGE else "&Export range")

    def cancel_export(self) -> None:
        """Cancel the running exports, and block until their threads have finished."""
        for dialog in self._window.findChildren(ExportDialog):  # a canceled one may outlast the start of the next
            dialog.cancel_and_wait()

    def _start_export(self) -> None:
        if self._session is None:
            return
        source_path, state = self._session.location, self._session.state
        playback = state.playback
        if not (playback and isinstance(source_path, Path)):
            return
        try:
            targets = choose_video_targets(f"{source_path.stem} tracked")
        except OutputError as error:
            self._banner.show_error(format_error(error))
            return
        playback.set_paused(True)
        job = Job(
            source_path,
            OutputConfig(targets, self._preferences.get_output_layers()),
            state.tracker_config,
            SourceConfig(time_range=self._playback_toolbar.marked_range),
            state.driver_analysis.options if state.driver_analysis else None,
            commits_interrupted=False,
        )
        self.dialog = ExportDialog(self._window, job)
        self.dialog.export_ended.connect(self._report_outcome, Qt.ConnectionType.QueuedConnection)
        self.dialog.start_export()

    def _report_outcome(self, dialog: ExportDialog) -> None:
        if dialog is self.dialog:
            self.dialog = None
        job_result = dialog.job_result
        if dialog.error_message:
            self._banner.show_error(format_error(dialog.error_message))
        elif job_result and not job_result.was_interrupted:
            omissions, video_path = job_result.completeness.describe_omissions(), dialog.job.outputs.targets["video"]
            if job_result.completeness.is_complete:
                message = "; ".join([f"Exported the video and its CSV file to {video_path}", *omissions])
                self._banner.show_file_message(message, video_path)
            else:
                self._banner.show_error(format_error("; ".join(omissions + job_result.notes), "Incomplete export"))
        dialog.hide()
        dialog.cancel_and_wait()  # the thread may still be inside `emit`, which crashes if the dialog is deleted
        dialog.deleteLater()
