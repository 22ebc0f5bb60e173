"""Frames from a video file or a network stream."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av

from mvface.errors import SourceError
from mvface.sources.base import AudioTrack, ColorTags, Frame, SeekableSource
from mvface.sources.decoded_frame import Orientation, get_output_matrix
from mvface.sources.network.segmented_stream import Pacer
from mvface.sources.time_range import TIME_TOLERANCE_S
from mvface.sources.video.containers import describe_error, is_segmented
from mvface.sources.video.demuxer import VideoDemuxer
from mvface.sources.video.frame_converter import FrameConverter
from mvface.sources.video.frame_index import find_frame_index
from mvface.sources.video.stream_selection import get_stated_rate_hz, is_elementary_stream
from mvface.sources.video.tone_mapping import is_hdr
from mvface.utils.memory import is_memory_low
from mvface.utils.urls import redact_url

_ASSUMED_RATE_HZ = 25.0  # as in FFmpeg
_CODECS_WITH_TIMESTAMPS = {"mpeg2video", "mpeg4"}  # even in an elementary stream, whose frames can differ in duration
# A live source fails after this long without a decodable frame. Most codecs must first wait for a keyframe.
_FRAME_TIMEOUT_S = 15.0
_INTRA_ONLY_FRAME_TIMEOUT_S = 4.0

_logger = logging.getLogger("mvface")


class VideoSource(SeekableSource):
    """The video in a file (a `Path`) or at a URL (a string), decoded by FFmpeg.

    Corrupt packets are skipped; unless it is live, they set `decode_error`. A file that states no frame rate, such as
    raw MJPEG, has `default_rate_hz`, or else 25 fps with a warning.
    """

    def __init__(self, location: Path | str, default_rate_hz: float | None = None) -> None:
        self._location = location
        self.name = str(location) if isinstance(location, Path) else redact_url(location)
        self._demuxer = VideoDemuxer(location, self.name)
        container, stream = self._demuxer.container, self._demuxer.stream
        self.is_live = self._demuxer.is_live
        self.duration_s = self._demuxer.duration_s
        stated_rate_hz = get_stated_rate_hz(container, stream)
        self.rate_hz = stated_rate_hz or default_rate_hz or _ASSUMED_RATE_HZ
        is_elementary = is_elementary_stream(container)
        self._uses_arrival_time = is_elementary and self.is_live and not stated_rate_hz
        self._uses_timestamps = not is_elementary or stream.codec_context.name in _CODECS_WITH_TIMESTAMPS
        self._must_warn_of_rate = is_elementary and not (stated_rate_hz or default_rate_hz or self.is_live)
        self._pacer = Pacer() if self.is_live and is_segmented(container) else None
        self._interrupted = threading.Event()
        self._origin_s: float | None = None  # container timestamp of the first frame
        self._last_time_s = 0.0
        self._min_error_time_s = -math.inf  # corruption before this time is not reported
        self._converter = FrameConverter(self._demuxer, self.name)

    def read_frames(self) -> Iterator[Frame]:
        frame = None
        for frame in self._read_timed_frames():
            if self._pacer and self._interrupted.wait(self._pacer.compute_delay_s(frame.time_s)):
                return
            yield frame
        if frame is None and not self._interrupted.is_set():
            cause = "it contains no decodable frame"
            if self._demuxer.needs_range_requests():
                cause = "its index is at its end, and the server does not support range requests; download it first"
            raise SourceError(f"cannot read {self.name}: {cause}")

    def read_frames_from(self, start_s: float, *, is_exact: bool = False) -> Iterator[Frame]:
        """Only if `is_exact`, corruption after `start_s` sets `decode_error`."""
        if is_exact and isinstance(self._location, Path) and not self._location.is_file():  # a pipe cannot seek
            yield from self.read_frames()
            return
        if self._origin_s is None:
            next(self.read_frames(), None)
        self._min_error_time_s, max_first_time_s = start_s, start_s + TIME_TOLERANCE_S
        # Some containers seek past the target, so increase the preroll until a frame precedes it.
        for preroll_s in (0, 1, 10, start_s + 10):
            if is_exact:
                self.decode_error = ""  # a seek past the last packet resembles truncation
            remaining = self._read_timed_frames(start_s - preroll_s, is_exact)
            first = next(remaining, None)
            if first and first.time_s <= max_first_time_s:
                break
        if first is None:
            return
        for candidate in remaining:
            if candidate.time_s > max_first_time_s:
                remaining = itertools.chain([candidate], remaining)
                break
            first = candidate
        start_index = round(first.time_s * self.rate_hz)
        if is_exact and self._uses_timestamps:
            start_index = find_frame_index(self._location, self.name, self._origin_s or 0, first.time_s, self.rate_hz)
        for index, frame in enumerate(itertools.chain([first], remaining), start_index):
            yield replace(frame, index=index)

    def resume_from(self, previous: VideoSource) -> None:
        """Skip the frames that `previous`, an earlier connection to the same live stream, has delivered."""
        self._demuxer.resume_from(previous._demuxer)
        self.decode_error = previous.decode_error

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._demuxer.close()

    def _read_timed_frames(self, seek_s: float | None = None, is_exact: bool = True) -> Iterator[Frame]:
        """Yield frames with indices from 0, and strictly increasing times from the first frame of the video."""
        period_s = 1 / self.rate_hz
        time_s = -period_s
        try:
            if seek_s is not None:
                self._seek(seek_s, is_exact)
            for index, av_frame in enumerate(self._decode_frames(is_exact and not self.is_live)):
                timestamp_s = av_frame.time if self._uses_timestamps else None
                if self._uses_arrival_time:
                    timestamp_s = time.perf_counter()
                if self._origin_s is None:
                    self._read_metadata(av_frame, timestamp_s or 0.0)
                # Without a timestamp, the frame follows its predecessor by one period.
                relative_s = -1.0 if timestamp_s is None else timestamp_s - (self._origin_s or 0.0)
                self._last_time_s = time_s = relative_s if relative_s > time_s else time_s + period_s
                if index and self._must_warn_of_rate:
                    self._must_warn_of_rate = False
                    _logger.warning("%s states no frame rate; assuming %g fps", self.name, self.rate_hz)
                if av_frame.key_frame and av_frame.time is not None and self._demuxer.is_segment_start(av_frame.time):
                    self._converter.orientation, self.duration_s = Orientation(), self._demuxer.duration_s
                if self._demuxer.missing_segments:
                    self._report_missing_segments(math.inf if self.is_live else time_s + period_s / 2)
                yield Frame(index, time_s, self._converter.convert_frame(av_frame))
            return
        except av.FFmpegError as error:
            cause = describe_error(error)
        # Raised outside the handler, so that FFmpeg's exception, with the whole URL, is not its context.
        raise SourceError(f"cannot read {self.name} after {max(time_s, 0):.2f} s: {cause}")

    def _seek(self, time_s: float, is_exact: bool) -> None:
        has_target = time_s > 0 and self._uses_timestamps
        self._demuxer.seek(time_s + (self._origin_s or 0) if has_target else None, is_exact=is_exact)
        if not has_target:
            self._converter.orientation = Orientation()

    def _read_metadata(self, first_frame: av.VideoFrame, timestamp_s: float) -> None:
        self._origin_s = timestamp_s
        if not (first_frame.format.is_rgb or first_frame.format.has_palette or is_hdr(first_frame)):
            matrix = get_output_matrix(first_frame)
            self.color_tags = ColorTags(matrix, first_frame.color_primaries, first_frame.color_trc)
        if self._demuxer.container.streams.audio:
            can_reopen = self._location.is_file() if isinstance(self._location, Path) else not self.is_live
            self.audio_track = AudioTrack(self._location if can_reopen else None, timestamp_s)

    def _decode_frames(self, reports_errors: bool) -> Iterator[av.VideoFrame]:
        """Yield every decodable frame. With `reports_errors`, corruption and truncation set `decode_error`."""
        demuxer = self._demuxer
        decoder = demuxer.stream.codec_context
        timeout_s = _INTRA_ONLY_FRAME_TIMEOUT_S if decoder.codec.intra_only else _FRAME_TIMEOUT_S
        # MPEG-TS also sets a packet's flag where recordings or segments are concatenated.
        has_corruption_flags = demuxer.container.format.name not in ("mpegts", "hls")
        deadline_s = None
        for packet in itertools.chain(demuxer.read_packets(), [None]):  # None flushes the decoder
            is_corrupt = packet is not None and packet.is_corrupt and has_corruption_flags
            try:
                av_frames = decoder.decode(packet)
            except av.FFmpegError:
                av_frames, is_corrupt = [], True
            if is_corrupt and is_memory_low():  # decoders report a failed allocation as invalid data
                raise SourceError(f"cannot read {self.name}: there is not enough memory to decode it")
            for av_frame in av_frames:
                demuxer.set_presentation_time(av_frame)
                yield av_frame
            if av_frames:
                deadline_s = None
            elif self.is_live:
                deadline_s = deadline_s or time.perf_counter() + timeout_s
                if self._interrupted.is_set():
                    return
                if time.perf_counter() > deadline_s:
                    raise SourceError(f"cannot read {self.name}: it sent no decodable frame for {timeout_s:g} s")
            if reports_errors and (is_corrupt or any(av_frame.is_corrupt for av_frame in av_frames)):
                self._report_corruption()
        self._report_missing_segments(math.inf)
        if not reports_errors:
            return
        if demuxer.is_truncated(1 / self.rate_hz):  # supersedes the corruption that it causes
            self.decode_error = f"{self.name} is truncated after {self._last_time_s:.2f} s"
        elif missing_s := demuxer.compute_missing_s(1 / self.rate_hz):
            self._report_missing_time(missing_s)
        elif demuxer.is_corrupt:
            self._report_corruption()

    def _report_missing_segments(self, end_s: float) -> None:
        """Those before a seek's target do not count, except the first: without it, every time is shifted."""
        segments = self._demuxer.missing_segments.values()
        self._report_missing_time(
            sum(
                duration_s
                for _, start_s, duration_s in segments
                if not start_s or self._min_error_time_s - duration_s + TIME_TOLERANCE_S < start_s < end_s
            )
        )

    def _report_missing_time(self, missing_s: float) -> None:
        if missing_s:
            self.decode_error = f"{self.name} is incomplete: {missing_s:.1f} s of its segments could not be read"

    def _report_corruption(self) -> None:
        if not self.decode_error and self._last_time_s >= self._min_error_time_s:
            self.decode_error = f"{self.name} is corrupt near {self._last_time_s:.2f} s"
