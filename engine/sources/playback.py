"""Real-time playback of a file, with pause, step, seek and loop controls."""

import threading
import time
from collections.abc import Iterator

from mvface.sources.base import Frame, SeekableSource, SourceWrapper

_MAX_LAG_S = 0.5  # beyond this lag, resynchronize the clock instead of catching up


class Playback(SourceWrapper[SeekableSource]):
    """Delivers the frames of a file at their timestamps, like a live source. The controls are thread-safe.

    After the last frame it restarts if `is_looping`, or pauses if `waits_at_end`, so that seeking remains possible.
    """

    is_live = True

    def __init__(self, source: SeekableSource, *, waits_at_end: bool = False) -> None:
        super().__init__(source)
        self.is_looping = False
        self.is_paused = False
        self._waits_at_end = waits_at_end
        self._state_changed = threading.Condition()
        self._pending_seek_s: float | None = None
        self._pending_step_count = 1  # frames to deliver immediately, even while paused
        self._is_at_end = False
        self._is_interrupted = False
        self._clock_offset_s: float | None = None  # clock time minus frame time, while playing

    def set_paused(self, is_paused: bool) -> None:
        """Pause or resume, according to `is_paused`. Resuming after the last frame restarts from the first."""
        with self._state_changed:
            self.is_paused = is_paused
            self._clock_offset_s = None
            if self._is_at_end and not is_paused:
                self.seek(0)
            self._state_changed.notify()

    def step(self) -> None:
        """Pause, and deliver the next frame."""
        with self._state_changed:
            self.is_paused = True
            self._pending_step_count += 1
            self._state_changed.notify()

    def seek(self, time_s: float) -> None:
        """Continue from the frame at `time_s`, which is delivered even while paused."""
        with self._state_changed:
            self._pending_seek_s = max(time_s, 0)
            self._is_at_end = False
            self._state_changed.notify()

    def interrupt(self) -> None:
        with self._state_changed:
            self._is_interrupted = True
            self._state_changed.notify()

    def read_frames(self) -> Iterator[Frame]:
        frames = self._source.read_frames()
        while True:
            frame = next(frames, None)
            if frame is None and not (self.is_looping or self._waits_at_end):
                return
            with self._state_changed:
                if frame is None and self._pending_seek_s is None:
                    self._handle_end_of_source()
                self._wait_until_due(frame)
                if self._is_interrupted:
                    return
                seek_s = self._take_pending_seek()
            if seek_s is not None:
                frames = self._source.read_frames_from(seek_s)
            elif frame is not None:
                yield frame

    # The caller of each method below holds `_state_changed`.

    def _handle_end_of_source(self) -> None:
        if self.is_looping and not self.is_paused:
            self._state_changed.wait(1 / self.rate_hz)  # the last frame's duration
            self.seek(self._pending_seek_s or 0)  # a seek during the wait takes precedence
        else:
            self.is_paused = True
            self._is_at_end = True

    def _wait_until_due(self, frame: Frame | None) -> None:
        """Block until `frame` is due, a seek is requested or playback is interrupted. None is never due."""
        while self._pending_seek_s is None and not self._is_interrupted:
            if frame is None or (self.is_paused and not self._pending_step_count):
                self._state_changed.wait()
                continue
            required_offset_s = time.perf_counter() - frame.time_s
            if (
                self._pending_step_count
                or self._clock_offset_s is None
                or required_offset_s - self._clock_offset_s > _MAX_LAG_S
            ):
                self._pending_step_count = max(self._pending_step_count - 1, 0)
                self._clock_offset_s = required_offset_s
                return
            remaining_s = self._clock_offset_s - required_offset_s
            if remaining_s <= 0:
                return
            self._state_changed.wait(remaining_s)

    def _take_pending_seek(self) -> float | None:
        seek_s = self._pending_seek_s
        if seek_s is not None:
            self._pending_seek_s = None
            self._clock_offset_s = None
            self._pending_step_count = 1
        return seek_s
