"""A progress dialog that runs an export job on a background thread."""

import threading
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressDialog, QWidget

from mvface.app.gui.widgets.notifications import create_plain_label
from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, JobResult, run_job
from mvface.app.runtime.log_handler import report_thread_error
from mvface.result import Result
from mvface.sources.base import Source

_PROGRESS_STEP_COUNT = 1000
_REFRESH_INTERVAL_MS = 100


class ExportDialog(QProgressDialog):
    """Runs `job` and shows its progress. Canceling it deletes its partial files.

    Attributes:
        job_result: The job's result, once it has ended without an error.
        error_message: The error that ended the job, or an empty string.
        export_ended: Emitted from the export thread, with this dialog.
    """

    export_ended = Signal(object)

    def __init__(self, window: QWidget, job: Job) -> None:
        super().__init__(window, minimum=0, maximum=_PROGRESS_STEP_COUNT, autoClose=False, autoReset=False)
        self.job = job
        self.job_result: JobResult | None = None
        self.error_message = ""
        self._cancellation = CancellationToken()
        self._progress_fraction = 0.0  # written only by the export thread
        self._thread = threading.Thread(target=self._run_export, name="mvface export")
        self.setWindowTitle("Export")
        self.setWindowModality(Qt.WindowModality.WindowModal)
        self.setLabel(create_plain_label())
        self.setLabelText(f"Exporting {Path(str(job.source)).name}…")
        self.setMinimumWidth(360)
        self.canceled.connect(self._cancellation.cancel)
        self.rejected.connect(self._cancellation.cancel)
        refresh_timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        refresh_timer.timeout.connect(self._show_progress)
        refresh_timer.start()

    def start_export(self) -> None:
        """Show the dialog and start the job."""
        self.show()
        self._thread.start()

    def cancel_and_wait(self) -> None:
        """Cancel the job, and block until its thread has finished."""
        self._cancellation.cancel()
        self._thread.join()

    def _show_progress(self) -> None:
        if not self._cancellation.is_canceled:  # setting a value would show the dialog again
            self.setValue(round(_PROGRESS_STEP_COUNT * self._progress_fraction))

    def _record_progress(self, source: Source, result: Result) -> None:
        elapsed_s = result.time_s - source.start_s
        self._progress_fraction = min(elapsed_s / source.duration_s, 1) if source.duration_s else 0

    def _run_export(self) -> None:
        try:
            self.job_result = run_job(self.job, self._record_progress, self._cancellation)
            for path in self.job_result.partial_paths if self.job_result.was_interrupted else ():
                path.unlink(missing_ok=True)
        except Exception as error:
            self.error_message = report_thread_error(error)
        finally:
            self.export_ended.emit(self)
