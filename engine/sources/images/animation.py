"""Frames from an animated WebP, PNG or AVIF image."""

from collections.abc import Iterator
from pathlib import Path

from mvface.errors import SourceError
from mvface.sources.base import Frame, SeekableSource
from mvface.sources.images.decoding import ImageHeader, decode_frames
from mvface.sources.time_range import TIME_TOLERANCE_S


class AnimationSource(SeekableSource):
    """An animation with its own frame times. A frame that has no duration lasts one period of `rate_hz`.

    Only decoding reveals the times, so `rate_hz` and `duration_s` are estimated from the frames read so far.
    """

    def __init__(self, path: Path, header: ImageHeader, rate_hz: float | None) -> None:
        self.name = str(path)
        self._path = path
        self._frame_indices = header.frame_indices
        self._default_duration_s = 1 / (rate_hz or self.rate_hz)
        self._timed_frame_count = 0
        (first_image,) = decode_frames(path, header.frame_indices[:1])
        self._update_timing(1, first_image.duration_s or self._default_duration_s)

    def read_frames_from(self, start_s: float, *, is_exact: bool = True) -> Iterator[Frame]:
        # Each frame is composited onto its predecessor, so decoding always starts at the first.
        time_s = end_s = 0.0
        try:
            for index, image in enumerate(decode_frames(self._path, self._frame_indices)):
                time_s = image.start_s if image.start_s > time_s else end_s  # summing rounded durations would drift
                end_s = time_s + (image.duration_s or self._default_duration_s)
                self._update_timing(index + 1, end_s)
                if end_s > start_s + TIME_TOLERANCE_S or index == len(self._frame_indices) - 1:
                    yield Frame(index, time_s, image.pixels, file=self._path)
        except SourceError:
            self.decode_error = f"{self.name} is corrupt after {time_s:.2f} s"

    def _update_timing(self, frame_count: int, end_s: float) -> None:
        if frame_count > self._timed_frame_count:
            self._timed_frame_count = frame_count
            self.rate_hz = frame_count / end_s
            self.duration_s = len(self._frame_indices) / self.rate_hz
