"""Encodes microphone audio into a live recording, synchronized with its video."""

import logging
from collections import deque
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph

from mvface.sources.devices.microphone import LOOKAHEAD_S, SAMPLE_RATE_HZ, CaptureBuffer

_TIME_BASE_S = Fraction(1, SAMPLE_RATE_HZ)
# Follow the timestamps: stretch the audio by up to 0.2% for clock drift, and pad or trim it at an error over 25 ms.
_RESAMPLER_OPTIONS = f"async={SAMPLE_RATE_HZ // 500}:min_hard_comp=0.025:first_pts=0"
_CLOCK_WINDOW_S = 1.0
_MAX_GAP_S = 1.0  # a longer gap is filled as it grows, because the container holds video back until audio arrives
_SILENCE = np.zeros(SAMPLE_RATE_HZ // 100, np.int16)
_STALL_TIMEOUT_S = 3.0

_logger = logging.getLogger("mvface")


class MicrophoneMuxer:
    """Adds a mono AAC stream to a container. Intervals for which the microphone delivers nothing are silent.

    Args:
        buffer: The microphone's samples.
        output: The container, before any packet has been muxed.
    """

    def __init__(self, buffer: CaptureBuffer, output: OutputContainer) -> None:
        self._buffer = buffer
        self._output = output
        self._stream = output.add_stream("aac", SAMPLE_RATE_HZ, {"aac_coder": "fast"}, layout="mono")
        self._graph = graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(sample_rate=SAMPLE_RATE_HZ, format="s16", layout="mono", time_base=_TIME_BASE_S),
            graph.add("aresample", _RESAMPLER_OPTIONS),
            graph.add("abuffersink"),
        ).configure()
        self._clock_offsets: deque[tuple[float, float]] = deque()  # per frame: arrival time, and that minus its time
        self._pushed_until_s = 0.0
        self._stall_start_s: float | None = None  # arrival time of the first frame since the last chunk
        self._is_stalled = False
        self._has_sound = False

    def add_frame_time(self, time_s: float, captured_s: float) -> None:
        """Record that the video frame at `time_s` arrived when `time.perf_counter()` was `captured_s`."""
        self._clock_offsets.append((captured_s, captured_s - time_s))
        while self._clock_offsets[0][0] < captured_s - _CLOCK_WINDOW_S:
            self._clock_offsets.popleft()

    def mux_until(self, time_s: float) -> None:
        """Write the audio that can be timed when the video has reached `time_s`."""
        self._push_chunks(time_s - LOOKAHEAD_S)
        self._push_silence(time_s - _MAX_GAP_S)
        self._detect_stall()

    def finish(self, end_s: float) -> None:
        """Write the remaining audio of a video that ends at `end_s`."""
        self._push_chunks(end_s)
        self._push_silence(end_s)
        self._graph.push(None)
        self._encode_resampled_frames()
        self._output.mux(self._stream.encode())
        if not self._has_sound:
            _logger.warning("the microphone recorded only silence; it may be muted, or access may be denied")

    def _detect_stall(self) -> None:
        captured_s, _ = self._clock_offsets[-1]
        if self._stall_start_s is None:
            self._stall_start_s, self._is_stalled = captured_s, False
        elif not self._is_stalled and captured_s - self._stall_start_s > _STALL_TIMEOUT_S:
            self._is_stalled = True
            _logger.warning("the microphone has stopped sending audio; recording silence")

    def _push_chunks(self, until_s: float) -> None:
        # A stream has its own clock, and its frames can arrive late but never early.
        clock_offset_s = min(offset_s for _, offset_s in self._clock_offsets)
        for chunk in self._buffer.take_chunks(until_s + clock_offset_s):
            start_s = chunk.start_s - clock_offset_s
            if start_s > self._pushed_until_s - _MAX_GAP_S:  # otherwise it is from a pause that the video omits
                self._push_silence(start_s - _MAX_GAP_S)
                self._push_samples(chunk.samples, start_s)
                self._stall_start_s = None
                self._has_sound = self._has_sound or (start_s >= 0 and bool(chunk.samples.any()))

    def _push_silence(self, until_s: float) -> None:
        while self._pushed_until_s < until_s:
            self._push_samples(_SILENCE, self._pushed_until_s)

    def _push_samples(self, samples: np.ndarray, start_s: float) -> None:
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE_HZ, _TIME_BASE_S, round(start_s * SAMPLE_RATE_HZ)
        self._pushed_until_s = max(self._pushed_until_s, start_s + len(samples) / SAMPLE_RATE_HZ)
        self._graph.push(frame)
        self._encode_resampled_frames()

    def _encode_resampled_frames(self) -> None:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                frame = self._graph.pull()
                assert isinstance(frame, av.AudioFrame)
                self._output.mux(self._stream.encode(frame))
