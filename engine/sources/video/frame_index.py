"""Determines a video frame's index from its timestamp, without decoding the frames before it."""

import itertools
from contextlib import closing
from pathlib import Path

from mvface.sources.video.demuxer import VideoDemuxer, is_small_file
from mvface.sources.video.timeline import allows_discontinuities

_PREROLL_S = 2.0
_MAX_REORDERED_PACKET_COUNT = 32  # twice the limit of H.264 and HEVC
_RATE_CHECK_PACKET_COUNT = 100
_TOLERANCE_S = 0.0001
_MAX_ROUNDING_ERROR_S = 0.0015  # Matroska and FLV store milliseconds
_PROGRESSIVE_FIELD_ORDERS = (0, 1)  # FFmpeg's values for unknown and progressive


def find_frame_index(location: Path | str, source_name: str, origin_s: float, time_s: float, rate_hz: float) -> int:
    """Return the number of frames before the one at `time_s`. The first has the container timestamp `origin_s`.

    MP4 and MOV list their frames. In other formats the packets are counted, unless the file is large and has the
    constant `rate_hz` near `time_s`.
    """
    timestamp_s = origin_s + time_s
    with closing(VideoDemuxer(location, source_name)) as demuxer:
        container, stream = demuxer.container, demuxer.stream
        if not allows_discontinuities(container):  # otherwise the timeline depends on the audio
            demuxer.discard_other_streams()
        if container.format.name.startswith("mov") and len(stream.index_entries) >= stream.frames > 0:
            demuxer.seek(max(timestamp_s - _PREROLL_S, origin_s))
            return _count_frames(demuxer, origin_s, timestamp_s, uses_index=True)
        if stream.codec_context.field_order not in _PROGRESSIVE_FIELD_ORDERS:  # each field may have its own packet
            return round(time_s * rate_hz)
        if not is_small_file(location, container):
            demuxer.seek(max(timestamp_s - _PREROLL_S - _MAX_REORDERED_PACKET_COUNT / rate_hz, origin_s))
            if _has_constant_rate(demuxer, origin_s, rate_hz):
                return round(time_s * rate_hz)
            demuxer.seek(None)
        return _count_frames(demuxer, origin_s, timestamp_s, uses_index=False)


def _count_frames(demuxer: VideoDemuxer, start_s: float, end_s: float, *, uses_index: bool) -> int:
    """Count the packets from `start_s` to before `end_s`. With `uses_index`, add those before the read position."""
    tick_s = float(demuxer.stream.time_base or 1)
    frame_count = later_count = 0
    timestamp_s = start_s
    for packet_index, packet in enumerate(demuxer.read_packets()):
        if uses_index and packet_index == 0:
            entries = demuxer.stream.index_entries
            frame_count = sum(entry.pos < (packet.pos or 0) and not entry.is_discard for entry in entries)
        if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None:
            timestamp_s = timestamp * tick_s
        if timestamp_s >= end_s - _TOLERANCE_S:
            later_count += 1
            if later_count > _MAX_REORDERED_PACKET_COUNT:
                break
        elif timestamp_s >= start_s - _TOLERANCE_S and not packet.is_discard:
            frame_count += 1
    return frame_count


def _has_constant_rate(demuxer: VideoDemuxer, origin_s: float, rate_hz: float) -> bool:
    """Return whether the next packets are consecutive multiples of the frame period from `origin_s`."""
    tick_s = float(demuxer.stream.time_base or 1)
    packets = itertools.islice(demuxer.read_packets(), _RATE_CHECK_PACKET_COUNT + 2 * _MAX_REORDERED_PACKET_COUNT)
    times_s = sorted(packet.pts * tick_s - origin_s for packet in packets if packet.pts is not None)
    times_s = times_s[_MAX_REORDERED_PACKET_COUNT:][:_RATE_CHECK_PACKET_COUNT]  # reordering leaves gaps at the ends
    return bool(times_s) and all(
        abs(time_s - index / rate_hz) < _MAX_ROUNDING_ERROR_S
        for index, time_s in enumerate(times_s, round(times_s[0] * rate_hz))
    )
