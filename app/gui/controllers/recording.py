"""Saves what the window is showing, as a recording or a snapshot."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from mvface.app.gui.controllers.output_paths import choose_snapshot_path, choose_video_targets
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.state.recorder import AsyncRecorder
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.actions import bind_to_preference, create_action, set_icon
from mvface.app.gui.widgets.notifications import Banner, format_error
from mvface.app.gui.widgets.video_view import VideoView
from mvface.errors import OutputError
from mvface.outputs.config import OutputConfig
from mvface.outputs.files.writing import write_file
from mvface.outputs.images.image_sink import encode_annotated_image
from mvface.utils.formatting import format_count, format_timestamp


class RecordingController(QObject):
    """Owns the Record, Microphone and Snapshot actions, and reports their outcome in `banner`."""

    _recorder_finished = Signal()

    def __init__(self, window: QWidget, video_view: VideoView, banner: Banner, preferences: Preferences) -> None:
        super().__init__(window)
        self._window = window
        self._video_view = video_view
        self._banner = banner
        self._preferences = preferences
        self._session: Session | None = None
        self._recorders: list[AsyncRecorder] = []  # one may still be flushing when the next starts
        self.record_action = create_action(
            window, "&Record", "Ctrl+R", "Record a video and a CSV file", self._toggle_recording, "record"
        )
        self.snapshot_action = create_action(
            window, "S&napshot", "Ctrl+S", "Save the current frame", self._save_snapshot, "snapshot"
        )
        self.overlay_action = create_action(
            window, "Save with the &overlay", tooltip="Include the overlay in saved videos and snapshots"
        )
        bind_to_preference(self.overlay_action, preferences, preference_keys.SAVE_WITH_OVERLAY)
        self.microphone_action = create_action(
            window, "&Microphone", tooltip="Include the default microphone's audio in recordings", icon="microphone"
        )
        bind_to_preference(self.microphone_action, preferences, preference_keys.RECORD_MICROPHONE)
        self._recorder_finished.connect(self._report_finished_recorders, Qt.ConnectionType.QueuedConnection)

    @property
    def recorder(self) -> AsyncRecorder | None:
        """The active recorder, if any."""
        return self._session.state.recorder if self._session else None

    def set_session(self, session: Session) -> None:
        """Finish the active recording, and use `session` for later ones."""
        self._stop_recording()
        self._session = session

    def refresh(self) -> None:
        """Finish the recording if the session has ended, and update the actions. Call this periodically."""
        is_running = self._session is not None and not self._session.state.has_ended
        if not is_running:
            self._stop_recording()
        has_frame, recorder = self._video_view.result is not None, self.recorder
        self.record_action.setEnabled(is_running and has_frame)
        self.snapshot_action.setEnabled(has_frame)
        self.overlay_action.setEnabled(recorder is None)
        self.microphone_action.setEnabled(recorder is None)
        self.record_action.setText(f"Stop &recording {format_timestamp(recorder.elapsed_s)}" if recorder else "&Record")
        set_icon(self.record_action, "stop" if recorder else "record", self._window)

    def finish_recordings(self) -> None:
        """Stop recording, and block until every file is complete."""
        self._stop_recording()
        for recorder in self._recorders:
            recorder.wait_until_finished()

    def _toggle_recording(self) -> None:
        if self.recorder:
            self._stop_recording()
        else:
            self._start_recording()
        self.refresh()

    def _start_recording(self) -> None:
        session = self._session
        pipeline = session.state.pipeline if session else None
        if not (session and pipeline and self._video_view.result):
            return
        try:
            targets = choose_video_targets()
        except OutputError as error:
            self._banner.show_error(format_error(error))
            return
        has_audio = self.microphone_action.isChecked()
        # A recording omits pauses and seeks, so the source's audio would lose synchronization.
        config = OutputConfig(
            targets, self._preferences.get_output_layers(), copies_audio=False, records_microphone=has_audio
        )
        recorder = AsyncRecorder(config, pipeline.source, self._recorder_finished.emit)
        self._recorders.append(recorder)
        session.set_recorder(recorder)
        activity = "Recording with the microphone" if has_audio else "Recording"
        self._banner.show_file_message(f"{activity} to {recorder.video_path}", recorder.video_path)

    def _stop_recording(self) -> None:
        if self._session and (recorder := self.recorder):
            self._session.set_recorder(None)
            recorder.request_finish()

    def _report_finished_recorders(self) -> None:
        finished_recorders = [recorder for recorder in self._recorders if recorder.is_finished]
        for recorder in finished_recorders:
            self._recorders.remove(recorder)
            if recorder is self.recorder:
                self._stop_recording()
            if recorder.error_message:
                prefix = "Recording stopped" if recorder.frame_count else "Cannot record"
                self._banner.show_error(format_error(recorder.error_message, prefix))
            else:
                self._banner.show_file_message(self._format_summary(recorder), recorder.video_path)
        self.refresh()

    def _format_summary(self, recorder: AsyncRecorder) -> str:
        summary = f"Saved {format_timestamp(recorder.elapsed_s)} of video and its CSV file to {recorder.video_path}"
        if recorder.dropped_count:
            summary += f" ({format_count(recorder.dropped_count, 'frame')} dropped because the encoder was too slow)"
        if self._session and (error_message := self._session.state.error_message):
            summary = f"{format_error(error_message)} {summary}"  # this error ended the recording, so keep it visible
        return summary

    def _save_snapshot(self) -> None:
        result = self._video_view.result
        if result is None:
            return
        try:
            path = choose_snapshot_path()
            write_file(
                path, encode_annotated_image(result, self._preferences.get_output_layers(), path), overwrite=False
            )
        except OutputError as error:
            self._banner.show_error(format_error(error))
        else:
            self._banner.show_file_message(f"Saved the snapshot to {path}", path)
