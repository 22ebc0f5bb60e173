"""The frame type and the interface that every source implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mvface.errors import SourceError
from mvface.sources.decoded_frame import DecodedFrame

MAX_SIDE_PX = 16_384
MAX_PIXEL_COUNT = 80_000_000


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a source.

    Attributes:
        index: Zero-based position in the source.
        time_s: Seconds since the first frame.
        buffer: The pixels: a BGR array, or a decoded video frame that is converted to BGR on demand.
        file: The image file that the frame was read from, or None for a video, a camera or a stream.
        file_label: The value of the outputs' `file` column, or None for the name of `file`.
    """

    index: int
    time_s: float
    buffer: np.ndarray | DecodedFrame = field(repr=False)
    file: Path | None = field(default=None, kw_only=True)
    file_label: str | None = field(default=None, kw_only=True)

    @property
    def image(self) -> np.ndarray:
        """The upright image, as (height, width, 3) BGR uint8."""
        return self.buffer if isinstance(self.buffer, np.ndarray) else self.buffer.bgr

    @property
    def tracking_image(self) -> np.ndarray:
        """The upright luma plane if it is available without conversion, otherwise `image`."""
        return self.buffer if isinstance(self.buffer, np.ndarray) else self.buffer.tracking_image

    @property
    def size_px(self) -> tuple[int, int]:
        """The (width, height) of the upright image."""
        return self.tracking_image.shape[1], self.tracking_image.shape[0]


class ColorTags(NamedTuple):
    """A video's color metadata, as FFmpeg enumeration values. The defaults are BT.709."""

    matrix: int = 1
    primaries: int = 1
    transfer: int = 1


class AudioTrack(NamedTuple):
    """The audio stream at `location`, whose first video frame has the container timestamp `origin_s`.

    If it `is_trimmed`, the video is only a part of the file, so the audio must be cut at both ends.
    """

    location: Path | str | None  # None for a pipe or a live stream, which cannot be opened again
    origin_s: float
    is_trimmed: bool = False


class Source(ABC):
    """A sequence of frames. The constructor opens it; one thread then reads and closes it.

    Attributes:
        name: Display name. It never contains credentials.
        is_live: Whether frames arrive in real time, regardless of whether they are read.
        is_independent: Whether the frames are unrelated images, which are fitted separately instead of tracked.
        skipped_paths: The entries of a source directory that are not read, because they are not images.
        rate_hz: Nominal frame rate. Each frame carries its exact timestamp.
        start_s: The first frame's timestamp, which is 0 unless the source is trimmed. Valid after the first frame.
        duration_s: Duration, or None if it is unknown.
        color_tags: Color metadata. Valid after the first frame.
        audio_track: The audio to copy into a recording, if any. Valid after the first frame.
        decode_error: Describes permanent corruption that made the source skip frames; otherwise empty.
        outage_message: Describes a temporary outage while it lasts; otherwise empty.
    """

    name: str
    is_live: bool = False
    is_independent: bool = False
    skipped_paths: tuple[Path, ...] = ()
    rate_hz: float = 30.0
    start_s: float = 0.0
    duration_s: float | None = None
    color_tags: ColorTags = ColorTags()
    audio_track: AudioTrack | None = None
    decode_error: str = ""
    outage_message: str = ""

    @property
    def is_endless(self) -> bool:
        """Whether the source is a camera or a live stream, as opposed to a file, even one played in real time."""
        return self.is_live

    @property
    def warning_message(self) -> str:
        """Display text that explains why frames are missing; empty if none are."""
        return self.outage_message or self.decode_error

    @abstractmethod
    def read_frames(self) -> Iterator[Frame]:
        """Yield the frames in order. Raises `SourceError` if reading cannot continue."""

    def close(self) -> None:  # noqa: B027 - image sources hold no open resource
        """Release the file or device."""

    def interrupt(self) -> None:  # noqa: B027 - most sources never block for long
        """Unblock `read_frames`, so that it returns promptly. Thread-safe."""


class SeekableSource(Source):
    """A source that can start reading at any time."""

    def read_frames(self) -> Iterator[Frame]:
        return self.read_frames_from(0)

    @abstractmethod
    def read_frames_from(self, start_s: float, *, is_exact: bool = False) -> Iterator[Frame]:
        """Yield frames from the one that is displayed at `start_s`. Unless `is_exact`, the indices may be estimates."""


def _delegate_attribute(name: str) -> Any:
    return property(attrgetter(f"_source.{name}"))


class SourceWrapper[Wrapped: Source](Source):
    """Base class for a source that controls how `source` is read, and exposes its current metadata."""

    name = _delegate_attribute("name")
    is_live = _delegate_attribute("is_live")
    is_endless = _delegate_attribute("is_endless")
    is_independent = _delegate_attribute("is_independent")
    skipped_paths = _delegate_attribute("skipped_paths")
    rate_hz = _delegate_attribute("rate_hz")
    start_s = _delegate_attribute("start_s")
    duration_s = _delegate_attribute("duration_s")
    color_tags = _delegate_attribute("color_tags")
    audio_track = _delegate_attribute("audio_track")
    decode_error = _delegate_attribute("decode_error")
    outage_message = _delegate_attribute("outage_message")

    def __init__(self, source: Wrapped) -> None:
        self._source = source

    def close(self) -> None:
        self._source.close()

    def interrupt(self) -> None:
        self._source.interrupt()


def check_frame_size(source_name: object, width_px: int, height_px: int) -> None:
    """Raise a `SourceError` that names `source_name` if `width_px` by `height_px` exceeds the size limits."""
    if max(width_px, height_px) > MAX_SIDE_PX or width_px * height_px > MAX_PIXEL_COUNT:
        raise make_frame_size_error(source_name)


def make_frame_size_error(source_name: object) -> SourceError:
    """Return the error for an oversized frame in `source_name`."""
    limit = f"{MAX_SIDE_PX} px per side or {MAX_PIXEL_COUNT // 10**6} megapixels"
    return SourceError(f"cannot read {source_name}: the frame size exceeds the limit of {limit}")
