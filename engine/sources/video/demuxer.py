"""The packets of a container's video stream, on a continuous timeline."""

import bisect
import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

import av
from av.container import InputContainer

from mvface.sources.base import check_frame_size
from mvface.sources.network.hls_playlist import MissingSegments
from mvface.sources.network.segmented_stream import CoverageMeter, PacketHistory
from mvface.sources.video.containers import is_segmented, open_container
from mvface.sources.video.stream_selection import is_elementary_stream, select_audio_stream, select_video_stream
from mvface.sources.video.timeline import Segment, Timeline, allows_discontinuities

_FORMATS_WITH_DECLARED_DURATION = {"asf", "avi", "flv", "matroska", "mov"}  # for the others, FFmpeg estimates it
_JPEG_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe"}  # a camera's, even if the response has a length
_FORMATS_WITHOUT_PTS = {"asf", "avi"}  # they store the presentation times in order, whatever the order of the frames
_DURATION_TOLERANCE_S = 0.25
_SEGMENT_START_TOLERANCE_S = 0.001
_MAX_SMALL_FRAME_PIXEL_COUNT = 400_000
_MAX_SMALL_FRAME_THREADS = 4
_MAX_SMALL_FILE_BYTES = 200_000_000


class VideoDemuxer:
    """Opens a file (a `Path`) or a URL (a string), and reads its video packets. Errors name it as `source_name`.

    Attributes:
        container: The open container. `seek` can replace it.
        stream: Its video stream.
        is_live: Whether `location` is a live stream, as opposed to a local or remote file.
        missing_segments: The HLS segments that could not be read so far.
        is_corrupt: Whether invalid data ended `read_packets` early.
    """

    _timeline: Timeline

    def __init__(self, location: Path | str, source_name: str) -> None:
        self._location = location
        self._source_name = source_name
        self.missing_segments: MissingSegments = {}
        self._pending_timestamps = deque[int | None]()
        self._open()
        self.is_corrupt = False
        self._history = PacketHistory() if self.is_live and is_segmented(self.container) else None
        self._coverage = CoverageMeter() if not self.is_live and is_segmented(self.container) else None
        self._earlier_segments = self._timeline.segments  # of the read that advanced furthest before a seek
        self._scan_target_s: float | None = None
        self._demuxed_end_s = 0.0
        if self._history:  # otherwise FFmpeg downloads every rendition
            self.discard_other_streams()

    @property
    def duration_s(self) -> float | None:
        """The duration without the discontinuities that have been read, or None if it is unknown."""
        if not self.container.duration:
            return None
        # FFmpeg subtracts the first timestamp from the last.
        duration_s = self.container.duration / av.time_base
        corrected_s = duration_s + self._get_known_segments()[-1].offset_s
        return corrected_s if corrected_s > 0 else duration_s

    def discard_other_streams(self) -> None:
        """Make FFmpeg skip the packets of every stream but `stream`."""
        for stream in self.container.streams:
            if stream.index != self.stream.index:
                stream.discard = av.stream.Discard.all

    def read_packets(self) -> Iterator[av.Packet]:
        """Yield the video packets from the current position, with discontinuities closed."""
        packets = self._demux_packets()
        target_s, self._scan_target_s = self._scan_target_s, None
        if target_s is not None:
            skipped_packets: list[av.Packet] = []  # since the last keyframe before the target
            for packet in packets:
                is_past_target = (packet.pts or 0) * float(packet.time_base) > target_s
                if packet.is_keyframe and not is_past_target:
                    skipped_packets.clear()
                skipped_packets.append(packet)
                if is_past_target:
                    break
            yield from skipped_packets
        yield from packets

    def seek(self, timestamp_s: float | None, *, is_exact: bool = True) -> None:
        """Move to the keyframe before the corrected `timestamp_s`, or to the start if it is None.

        Unless `is_exact`, a large file is assumed to have no discontinuity beyond those that have been read.
        """
        self._earlier_segments, self._coverage = self._get_known_segments(), None
        shifts_dts = self._reorder_depth and self.container.format.name == "asf"  # if FFmpeg seeks in it
        can_scan = is_exact or is_elementary_stream(self.container) or is_small_file(self._location, self.container)
        has_discontinuity = len(self._earlier_segments) > 1
        if has_discontinuity or shifts_dts or (can_scan and requires_scan(self._location, self.container)):
            self.close()
            self._open()
            self._scan_target_s = timestamp_s
        else:
            self.container.seek(round((timestamp_s or 0) / float(self.stream.time_base or 1)), stream=self.stream)
            self._timeline = Timeline(self.container, self.stream)

    def set_presentation_time(self, frame: av.VideoFrame) -> None:
        """Complete the timestamp of `frame`, which was decoded from `read_packets`."""
        frame.time_base = self.stream.time_base
        if self._reorder_depth:
            is_flushed = frame.dts is None and self._pending_timestamps
            frame.pts = self._pending_timestamps.popleft() if is_flushed else frame.dts

    def is_segment_start(self, timestamp_s: float) -> bool:
        """Return whether the frame at the corrected `timestamp_s` is the first after a discontinuity."""
        segments = self._timeline.segments
        index = bisect.bisect(segments, timestamp_s + _SEGMENT_START_TOLERANCE_S, key=attrgetter("start_s")) - 1
        return timestamp_s - segments[index].start_s < _SEGMENT_START_TOLERANCE_S

    def needs_range_requests(self) -> bool:
        """Return whether the container is a remote MP4 of which only the index, at its end, could be read."""
        is_remote_mp4 = isinstance(self._location, str) and self.container.format.name.startswith("mov")
        return is_remote_mp4 and self.stream.frames > 0 and not self._demuxed_end_s

    def is_truncated(self, period_s: float) -> bool:
        """Return whether the packets ended before the declared duration. `period_s` is the duration of a frame."""
        format_name = self.container.format.name
        if format_name.partition(",")[0] not in _FORMATS_WITH_DECLARED_DURATION:
            return False
        declared_s = (self.container.duration or 0) / av.time_base
        if format_name == "avi" and self.stream.time_base:  # FFmpeg scales a truncated AVI's duration to its size
            declared_s = self.stream.frames * float(self.stream.time_base)
        return self._demuxed_end_s < declared_s - _DURATION_TOLERANCE_S - period_s

    def compute_missing_s(self, period_s: float) -> float:
        """Return the time in a finished playlist that no packet covered; 0 for other sources, and after a seek."""
        if self._coverage is None:
            return 0.0
        missing_s = (self.container.duration or 0) / av.time_base - self._coverage.get_covered_s()
        return missing_s if missing_s > _DURATION_TOLERANCE_S + period_s else 0.0

    def resume_from(self, previous: VideoDemuxer) -> None:
        """Skip the packets that `previous`, an earlier connection to the same live stream, has read."""
        if self._history and previous._history:
            self._history = previous._history
            self._history.start_connection()
            self.missing_segments |= previous.missing_segments

    def close(self) -> None:
        """Close the container."""
        self.container.close()

    def _open(self) -> None:
        with ExitStack() as cleanup:
            self.container = cleanup.enter_context(
                open_container(self._location, self._source_name, self.missing_segments)
            )
            self.stream = select_video_stream(self.container, self._source_name)
            decoder = self.stream.codec_context
            check_frame_size(self._source_name, decoder.width, decoder.height)
            cleanup.pop_all()
        self._timeline = Timeline(self.container, self.stream)
        self._reorder_depth = decoder.reorder_depth if self.container.format.name in _FORMATS_WITHOUT_PTS else 0
        self.is_live = isinstance(self._location, str) and not self._is_remote_file()
        decoder.thread_type = "SLICE" if self.is_live else "AUTO"  # frame threading adds latency
        if decoder.width * decoder.height <= _MAX_SMALL_FRAME_PIXEL_COUNT:
            # Tracking a small frame costs about as much as decoding it, so reserve one core for the tracker.
            decoder.thread_count = min(max((os.process_cpu_count() or 1) - 1, 1), _MAX_SMALL_FRAME_THREADS)

    def _get_known_segments(self) -> list[Segment]:
        return max(self._earlier_segments, self._timeline.segments, key=len)

    def _is_remote_file(self) -> bool:
        if self.container.duration:
            return True
        if is_segmented(self.container) or self.container.format.name in _JPEG_FORMATS:
            return False
        return (self.container.size or 0) > 0

    def _demux_packets(self) -> Iterator[av.Packet]:
        audio_stream = select_audio_stream(self.container)
        self._pending_timestamps.clear()
        try:
            for packet in self.container.demux():  # all streams, because audio can outlast video
                if packet.time_base and (timestamp := packet.pts or packet.dts):
                    end_s = (timestamp + (packet.duration or 0)) * float(packet.time_base)
                    self._demuxed_end_s = max(self._demuxed_end_s, end_s)
                if not packet.size:
                    continue
                if self._coverage:
                    self._coverage.add_packet(packet)
                if packet.stream_index == self.stream.index:
                    if self._history is None or self._history.add_packet(packet):
                        self._timeline.correct_video_packet(packet)
                        if self._reorder_depth:
                            self._delay_timestamp(packet)
                        yield packet
                elif audio_stream and packet.stream_index == audio_stream.index:
                    self._timeline.observe_audio_packet(packet)
        except av.InvalidDataError:
            if self.is_live:
                raise
            self.is_corrupt = True

    def _delay_timestamp(self, packet: av.Packet) -> None:
        """A frame gets the dts of the packet that makes the decoder output it, so pass its time on in that packet."""
        packet.pts = packet.dts
        self._pending_timestamps.append(packet.dts)
        packet.dts = self._pending_timestamps.popleft() if len(self._pending_timestamps) > self._reorder_depth else None


def is_small_file(location: Path | str, container: InputContainer) -> bool:
    """Return whether all packets of `container`, which was opened from `location`, can be read in about a second."""
    is_local = isinstance(location, Path) and not is_segmented(container)
    return is_local and (container.size or 0) <= _MAX_SMALL_FILE_BYTES


def requires_scan(location: Path | str, container: InputContainer) -> bool:
    """Return whether a seek in `container`, which was opened from `location`, must read from its first packet."""
    is_local = isinstance(location, Path) and not is_segmented(container)
    return is_elementary_stream(container) or (allows_discontinuities(container) and is_local)
