"""Outage detection and reconnection for cameras and streams."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from mvface.errors import SourceError
from mvface.sources.base import Frame, Source, SourceWrapper
from mvface.sources.video.source import VideoSource

_STALL_TIMEOUT_S = 2.0
_POLL_INTERVAL_S = 0.5

_logger = logging.getLogger("mvface")


class ReconnectingSource(SourceWrapper[Source]):
    """Calls `reopen_source` when the live `source` ends or fails. Indices and timestamps continue across an outage.

    An outage sets `outage_message`, and its start and end are logged as warnings.
    """

    outage_message = ""

    def __init__(self, source: Source, reopen_source: Callable[[], Source]) -> None:
        super().__init__(source)
        self._reopen_source = reopen_source
        self._interrupted = threading.Event()
        self._last_arrival_s: float | None = None

    def read_frames(self) -> Iterator[Frame]:
        # A camera read can block indefinitely, so another thread must detect the stall.
        threading.Thread(target=self._detect_stalls, name="mvface watchdog", daemon=True).start()
        index = 0
        time_s = 0.0
        while True:
            offset_s = None  # maps this connection's timestamps onto the continuous timeline
            try:
                with closing(self._source) as source:
                    for frame in source.read_frames():
                        now_s = time.perf_counter()
                        if offset_s is None:
                            outage_s = now_s - (self._last_arrival_s or now_s)
                            offset_s = time_s + outage_s - frame.time_s
                        self._last_arrival_s = now_s
                        time_s = frame.time_s + offset_s
                        self._set_outage_message("")
                        yield Frame(index, time_s, frame.buffer)
                        index += 1
            except SourceError:
                if index == 0:  # a source that never delivered a frame is misconfigured, so do not retry
                    self.interrupt()
                    raise
            self._set_outage_message(f"{self.name} has disconnected; reconnecting")
            if not self._reconnect_source():
                return

    def interrupt(self) -> None:
        self._interrupted.set()
        super().interrupt()

    def close(self) -> None:
        self.interrupt()
        super().close()

    def _reconnect_source(self) -> bool:
        """Retry until the source opens. Return False if interrupted first, or if the broadcast has ended."""
        while not self._interrupted.wait(_POLL_INTERVAL_S):
            with suppress(SourceError):
                source = self._reopen_source()
                if not source.is_live:  # a finished broadcast reopens as a recording, which would be replayed
                    source.close()
                    _logger.warning("%s has ended", self.name)
                    return False
                if isinstance(source, VideoSource) and isinstance(self._source, VideoSource):
                    source.resume_from(self._source)
                self._source = source
                return True
        return False

    def _detect_stalls(self) -> None:
        start_s = time.perf_counter()
        while not self._interrupted.wait(_POLL_INTERVAL_S):
            if time.perf_counter() - (self._last_arrival_s or start_s) > _STALL_TIMEOUT_S:
                state = "has stalled" if self._last_arrival_s else "has sent no decodable frame"
                self._set_outage_message(f"{self.name} {state}; waiting for frames")

    def _set_outage_message(self, message: str) -> None:
        """Record only the start and the end of an outage. An empty `message` is the end."""
        if bool(message) != bool(self.outage_message) and not self._interrupted.is_set():
            self.outage_message = message
            _logger.warning("%s", message or f"{self.name} has recovered")
