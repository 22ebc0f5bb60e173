"""Records live results on a background thread, so that encoding never delays the display."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mvface.app.runtime.log_handler import report_thread_error
from mvface.app.runtime.sinks import open_sinks, select_result_fields
from mvface.errors import OutputError
from mvface.outputs.config import OutputConfig
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.sink import SinkContext
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.playback import Playback
from mvface.utils.bounded_queue import BoundedQueue
from mvface.utils.timers import is_frame_gap

_QUEUE_CAPACITY = 45
_MAX_CLOCK_DRIFT_S = 0.25  # a frame interval that exceeds the wall-clock interval by more than this is a seek


class AsyncRecorder:
    """Writes a video and its CSV. If the encoder is too slow, the oldest queued results are dropped.

    `source` must have delivered a frame. `on_finished` runs on the recorder's thread, also after a failure.

    Attributes:
        elapsed_s: Timestamp of the last frame written.
        frame_count: Number of frames written.
        error_message: The error that ended the recording and the names of its partial files, or an empty string.
        is_finished: Whether the files are closed.
    """

    def __init__(self, config: OutputConfig, source: Source, on_finished: Callable[[], None]) -> None:
        self.video_path: Path = config.targets["video"]
        self.elapsed_s = 0.0
        self.frame_count = 0
        self.error_message = ""
        self.is_finished = False
        self._source = source
        self._config = config
        self._on_finished = on_finished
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
        with OutputTransaction(self._config.paths) as transaction:
            context = SinkContext(self._config, transaction, self._source, select_result_fields(self._config, first))
            with open_sinks(context) as write_result:
                for result in itertools.chain([first], results):
                    self.elapsed_s = result.time_s - first.time_s
                    write_result(replace(result, index=self.frame_count, time_s=self.elapsed_s))
                    self.frame_count += 1
            transaction.commit()

    def _compute_interval_s(self, previous: Result, result: Result) -> float:
        """Return the source's frame interval, or one nominal period across a seek or a loop."""
        interval_s, period_s = result.time_s - previous.time_s, 1 / self._source.rate_hz
        is_seek = not 0 < interval_s < result.captured_s - previous.captured_s + _MAX_CLOCK_DRIFT_S
        if isinstance(self._source, Playback) and result.index != previous.index + 1:
            # The wall-clock interval includes pauses, so it cannot distinguish a seek from dropped frames by itself.
            is_seek |= self._source.is_paused or is_frame_gap(interval_s, period_s)
        return period_s if is_seek else interval_s
