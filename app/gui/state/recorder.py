"""Records live results on a background thread, so that encoding never delays the display."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mvface.app.runtime.log_handler import report_thread_error
from mvface.errors import OutputError
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.result_writer import OutputTargets, ResultWriter
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.playback import Playback
from mvface.utils.bounded_queue import BoundedQueue

_QUEUE_CAPACITY = 45
_MAX_CLOCK_DRIFT_S = 0.25  # a frame interval that exceeds the wall-clock interval by more than this is a seek
_MAX_DROPPED_INTERVAL_S = 1.0  # a file that skips more than this has been repositioned


class AsyncRecorder:
    """Writes a video and its CSV. If the encoder is too slow, the oldest queued results are dropped.

    Args:
        video_path: The video to create.
        csv_path: The CSV file to create.
        source: The source of the results. It must have delivered a frame.
        layers: The overlay to draw on the video, or None for no overlay.
        on_finished: Called on the recorder's thread, after the files are finalized or writing has failed.
        records_microphone: Whether to record the default microphone into the video.

    Attributes:
        elapsed_s: Timestamp of the last frame written.
        frame_count: Number of frames written.
        error_message: The error that ended the recording and the names of its partial files, or an empty string.
        is_finished: Whether the files are closed.
    """

    def __init__(
        self,
        video_path: Path,
        csv_path: Path,
        source: Source,
        layers: frozenset[str] | None,
        on_finished: Callable[[], None],
        *,
        records_microphone: bool = False,
    ) -> None:
        self.video_path = video_path
        self.csv_path = csv_path
        self.elapsed_s = 0.0
        self.frame_count = 0
        self.error_message = ""
        self.is_finished = False
        self._source = source
        self._layers = layers
        self._on_finished = on_finished
        self._records_microphone = records_microphone
        self._last_result: Result | None = None
        self._last_time_s = 0.0  # of `_last_result`, in the recording
        self._results: BoundedQueue[Result] = BoundedQueue(_QUEUE_CAPACITY, drops_oldest=True)
        self._thread = threading.Thread(target=self._run_recording, name="mvface recording")
        self._thread.start()

    @property
    def dropped_count(self) -> int:
        """The number of results dropped from the queue."""
        return self._results.dropped_count

    def add_result(self, result: Result) -> None:
        """Queue `result` without blocking. Calls must not overlap."""
        if self._last_result:
            self._last_time_s += self._compute_interval_s(self._last_result, result)
        self._last_result = result
        self._results.put(replace(result, time_s=self._last_time_s))

    def request_finish(self) -> None:
        """Request that the queued results be written and the files closed. Non-blocking."""
        self._results.close()

    def wait_until_finished(self) -> None:
        """Block until the files are closed. Call `request_finish` first."""
        self._thread.join()

    def _run_recording(self) -> None:
        try:
            self._write_results()
        except Exception as error:
            self.error_message = report_thread_error(error)
        finally:
            self._results.close()
            self.is_finished = True
            self._on_finished()

    def _write_results(self) -> None:
        results = iter(self._results)
        first = next(results, None)
        if first is None:
            raise OutputError(f"cannot write {self.video_path}: no frame was recorded")
        targets = OutputTargets(self.video_path, self.csv_path, records_microphone=self._records_microphone)
        with OutputTransaction(targets.paths) as transaction:
            # A recording omits pauses and seeks, so the source's audio would lose synchronization.
            with ResultWriter(targets, transaction, self._source, first, self._layers, copies_audio=False) as writer:
                for result in itertools.chain([first], results):
                    self.elapsed_s = result.time_s - first.time_s
                    writer.write_result(replace(result, index=self.frame_count, time_s=self.elapsed_s))
                    self.frame_count += 1
            transaction.commit()

    def _compute_interval_s(self, previous: Result, result: Result) -> float:
        """Return the source's frame interval, or one nominal period across a seek or a loop."""
        interval_s = result.time_s - previous.time_s
        max_interval_s = result.captured_s - previous.captured_s + _MAX_CLOCK_DRIFT_S
        if isinstance(self._source, Playback) and result.index != previous.index + 1:
            # The wall-clock interval includes pauses, so it cannot distinguish a seek from dropped frames by itself.
            max_interval_s = 0 if self._source.is_paused else min(max_interval_s, _MAX_DROPPED_INTERVAL_S)
        return interval_s if 0 < interval_s < max_interval_s else 1 / self._source.rate_hz
