"""Restricts a source to a time range."""

import math
from collections.abc import Iterator

from mvface.errors import SourceError
from mvface.sources.base import AudioTrack, Frame, SeekableSource, Source, SourceWrapper
from mvface.sources.time_range import TIME_TOLERANCE_S, TimeRange
from mvface.utils.formatting import format_timestamp


class TrimmedSource(SourceWrapper[Source], SeekableSource):
    """The frames of `source` in `time_range`, with their original indices and times. An empty range is an error."""

    start_s = 0.0

    def __init__(self, source: Source, time_range: TimeRange) -> None:
        super().__init__(source)
        self._range = time_range
        self._is_interrupted = False

    @property
    def duration_s(self) -> float | None:  # type: ignore[override]
        """The duration of the range, or None if the source's is unknown."""
        duration_s = self._source.duration_s
        return duration_s and max(min(duration_s, self._range.end_s) - self._range.start_s, 1 / self.rate_hz)

    @property
    def audio_track(self) -> AudioTrack | None:  # type: ignore[override]
        """The source's audio, from the first frame of the range."""
        track = self._source.audio_track
        return track and AudioTrack(track.location, track.origin_s + self.start_s, is_trimmed=True)

    def read_frames_from(self, start_s: float, *, is_exact: bool = True) -> Iterator[Frame]:
        start_s = max(start_s, self._range.start_s)
        has_frame, last_time_s = False, 0.0
        for frame in self._seek_source(start_s):
            last_time_s = frame.time_s
            if self._is_interrupted or frame.time_s >= self._range.end_s - TIME_TOLERANCE_S:
                cause = self.decode_error or "the range contains no frame"
                break
            if frame.time_s >= start_s - TIME_TOLERANCE_S:
                if not has_frame:
                    self.start_s, has_frame = frame.time_s, True
                yield frame
        else:
            cause = self.decode_error or f"its last frame is at {_format_time(last_time_s)}"
        if not (has_frame or self._is_interrupted):
            raise self._make_range_error(cause)

    def interrupt(self) -> None:
        self._is_interrupted = True
        self._source.interrupt()

    def _seek_source(self, start_s: float) -> Iterator[Frame]:
        """Return the frames from one at or before `start_s`."""
        if not start_s:
            return self._source.read_frames()
        if self.is_live or not isinstance(self._source, SeekableSource):
            raise self._make_range_error("a live source cannot seek")
        # Beyond the end, some formats would decode every frame.
        return self._source.read_frames_from(min(start_s, self._source.duration_s or math.inf), is_exact=True)

    def _make_range_error(self, cause: str) -> SourceError:
        end_text = f" to {_format_time(self._range.end_s)}" if math.isfinite(self._range.end_s) else ""
        return SourceError(f"cannot read {self.name} from {_format_time(self._range.start_s)}{end_text}: {cause}")


def _format_time(time_s: float) -> str:
    return format_timestamp(time_s, 3).removesuffix(".000")
