"""Closes the timestamp discontinuities of concatenated recordings, equally for video and audio."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

# The thresholds of FFmpeg's command, for formats such as MPEG-TS whose clock may jump.
_MAX_FORWARD_STEP_S = 10.0
_MAX_BACKWARD_STEP_S = 0.1
# In any other format a forward gap is a variable frame rate, and only a reset of the clock is a discontinuity.
_CLOCK_RESET_THRESHOLD_S = 1.0
_MAX_INTERLEAVE_DELAY_S = 2.0  # between an audio packet and the video packet with the same timestamp
_TYPICAL_INTERLEAVE_DELAY_S = 0.5
_MAX_PENDING_PACKET_COUNT = 4096  # bounds the memory for audio that outlasts the video
_DEFAULT_RATE_HZ = 25


class Segment(NamedTuple):
    """A run of continuous video timestamps, which starts at `start_s` after `offset_s` is added to them."""

    start_s: float
    offset_s: float


def allows_discontinuities(container: InputContainer) -> bool:
    """Return whether the format of `container` allows its clock to jump."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


class Timeline:
    """Corrects packet timestamps in place, so that each segment of `video_stream` directly follows its predecessor.

    Packets must be passed in demuxing order. `segments` and the corrected `end_s` describe the video so far.
    """

    def __init__(self, container: InputContainer, video_stream: av.VideoStream) -> None:
        may_jump = allows_discontinuities(container)
        self._max_forward_step_s = _MAX_FORWARD_STEP_S if may_jump else math.inf
        self._max_backward_step_s = _MAX_BACKWARD_STEP_S if may_jump else _CLOCK_RESET_THRESHOLD_S
        self._video_index = video_stream.index
        self._tick_s = float(video_stream.time_base or 1)
        self._period_s = 1 / float(video_stream.guessed_rate or _DEFAULT_RATE_HZ)
        self.segments = [Segment(-math.inf, 0.0)]
        self.end_s = -math.inf
        # These timestamps are uncorrected.
        self._last_dts_s: float | None = None
        self._audio_run_start_s = self._audio_run_end_s = math.inf

    def correct_video_packet(self, packet: av.Packet) -> None:
        """Shift the timestamps of the video packet `packet`, which starts a new segment if they jump."""
        if packet.dts is not None:
            dts_s = packet.dts * self._tick_s
            if self._is_video_discontinuous(dts_s):
                start_s = dts_s if packet.pts is None else packet.pts * self._tick_s
                self.segments.append(Segment(self.end_s, self.end_s - start_s))
            self._last_dts_s = dts_s
        if offset_s := self.segments[-1].offset_s:
            _shift_packet(packet, offset_s)
        duration_s = (packet.duration or 0) * self._tick_s or self._period_s
        if (timestamp := packet.dts if packet.pts is None else packet.pts) is None:
            self.end_s += duration_s  # MPEG-PS has a timestamp on only some frames
        else:
            self.end_s = max(self.end_s, timestamp * self._tick_s + duration_s)

    def observe_audio_packet(self, packet: av.Packet) -> None:
        """Record the uncorrected timestamp of `packet`. A gap in the video is real if the audio continues during it."""
        if packet.pts is not None:
            time_s = packet.pts * float(packet.time_base)
            if self._is_jump(time_s - self._audio_run_end_s):
                self._audio_run_start_s = time_s
            self._audio_run_end_s = time_s

    def correct_audio_packets(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Yield the audio packets among the interleaved `packets`, each shifted by the offset of its video segment."""
        segment_index = 0
        offset_s = 0.0
        expected_s = None  # the corrected end of the previous packet
        for packet, video_end_s in self._delay_audio_packets(packets):
            tick_s = float(packet.time_base)
            if packet.pts is None:
                if expected_s is None:
                    continue
                packet.pts = round((expected_s - offset_s) / tick_s)
            time_s = packet.pts * tick_s
            step_s = math.inf if expected_s is None else time_s + offset_s - expected_s
            if abs(step_s) > _MAX_BACKWARD_STEP_S:
                # Audio can be absent from a segment, so its position in the file is a second estimate of its time.
                target_s = max(-math.inf if expected_s is None else expected_s, video_end_s)
                is_reset = step_s < -self._max_backward_step_s
                index = self._find_segment(segment_index + is_reset, time_s, target_s)
                if index is not None and index != segment_index:
                    segment_index = index
                    offset_s = self.segments[index].offset_s
                if expected_s is not None and (index is None or self._is_far(time_s + offset_s - target_s)):
                    offset_s = target_s - time_s  # only the audio jumped
            _shift_packet(packet, offset_s)
            expected_s = time_s + offset_s + (packet.duration or 0) * tick_s
            yield packet

    def _delay_audio_packets(self, packets: Iterable[av.Packet]) -> Iterator[tuple[av.Packet, float]]:
        """Yield each audio packet once its video segment is known, with an estimate of its corrected time."""
        pending = deque[tuple[av.Packet, float]]()
        for packet in packets:
            if packet.stream_index == self._video_index:
                self.correct_video_packet(packet)
                while pending and pending[0][1] < self.end_s - _MAX_INTERLEAVE_DELAY_S:
                    yield pending.popleft()
            else:
                self.observe_audio_packet(packet)
                pending.append((packet, self.end_s - _TYPICAL_INTERLEAVE_DELAY_S))
                if len(pending) > _MAX_PENDING_PACKET_COUNT:
                    yield pending.popleft()
        yield from pending

    def _find_segment(self, start_index: int, time_s: float, target_s: float) -> int | None:
        """Return the index, from `start_index`, of the segment that contains `time_s` and maps it to `target_s`."""

        def compute_error_s(index: int) -> float:
            corrected_s = time_s + self.segments[index].offset_s
            end_s = self.segments[index + 1].start_s if index + 1 < len(self.segments) else math.inf
            return abs(corrected_s - target_s) + max(corrected_s - end_s, 0)

        return min(range(start_index, len(self.segments)), key=compute_error_s, default=None)

    def _is_video_discontinuous(self, dts_s: float) -> bool:
        if self._last_dts_s is None:
            return False
        if dts_s > self._last_dts_s >= self._audio_run_start_s - _MAX_INTERLEAVE_DELAY_S:
            return self._is_far(dts_s - self._last_dts_s) and self._is_far(dts_s - self._audio_run_end_s)
        return self._is_jump(dts_s - self._last_dts_s)

    def _is_jump(self, step_s: float) -> bool:
        return not -self._max_backward_step_s <= step_s <= self._max_forward_step_s

    def _is_far(self, distance_s: float) -> bool:
        return abs(distance_s) > self._max_forward_step_s


def _shift_packet(packet: av.Packet, offset_s: float) -> None:
    offset = round(offset_s / float(packet.time_base))
    if packet.pts is not None:
        packet.pts += offset
    if packet.dts is not None:
        packet.dts += offset
