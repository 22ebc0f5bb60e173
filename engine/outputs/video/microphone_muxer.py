"""Encodes microphone audio into a live recording, synchronized with its video."""

import logging
from collections import deque

import numpy as np
from av.container import OutputContainer

from mvface.outputs.video.aac_encoder import MAX_GAP_S, AacEncoder
from mvface.sources.devices.microphone import LOOKAHEAD_S, CaptureBuffer

_MAX_SYNC_ERROR_S = 0.025
_MAX_CLOCK_DRIFT = 0.002
_CLOCK_WINDOW_S = 1.0
_STALL_TIMEOUT_S = 3.0

_logger = logging.getLogger("mvface")


class MicrophoneMuxer:
    """Adds the samples in `buffer` to `output` as mono AAC. Intervals without samples are silent."""

    def __init__(self, buffer: CaptureBuffer, output: OutputContainer) -> None:
        self._buffer = buffer
        self._output = output
        self._encoder = AacEncoder(output, "mono", _MAX_SYNC_ERROR_S, _MAX_CLOCK_DRIFT)
        self._clock_offsets: deque[tuple[float, float]] = deque()  # per frame: arrival time, and that minus its time
        self._stall_start_s: float | None = None  # arrival time of the first frame since the last chunk
        self._is_stalled = False
        self._has_sound = False

    def mux_until(self, time_s: float, captured_s: float) -> None:
        """Write the audio that can be timed by the frame at `time_s`, which arrived at `captured_s`."""
        self._clock_offsets.append((captured_s, captured_s - time_s))
        while self._clock_offsets[0][0] < captured_s - _CLOCK_WINDOW_S:
            self._clock_offsets.popleft()
        self._mux_chunks(time_s - LOOKAHEAD_S)
        self._output.mux([*self._encoder.encode_silence(time_s - MAX_GAP_S)])  # or the container holds the video back
        if self._stall_start_s is None:
            self._stall_start_s, self._is_stalled = captured_s, False
        elif not self._is_stalled and captured_s - self._stall_start_s > _STALL_TIMEOUT_S:
            self._is_stalled = True
            _logger.warning("the microphone has stopped sending audio; recording silence")

    def finish(self, end_s: float) -> None:
        """Write the remaining audio of a video that ends at `end_s`."""
        self._mux_chunks(end_s)
        self._output.mux([*self._encoder.encode_silence(end_s), *self._encoder.flush()])
        if not self._has_sound:
            _logger.warning("the microphone recorded only silence; it may be muted, or access may be denied")

    def _mux_chunks(self, until_s: float) -> None:
        # A stream has its own clock, and its frames can arrive late but never early.
        clock_offset_s = min(offset_s for _, offset_s in self._clock_offsets)
        for chunk in self._buffer.take_chunks(until_s + clock_offset_s):
            start_s = chunk.start_s - clock_offset_s
            if start_s > self._encoder.end_s - MAX_GAP_S:  # otherwise it is from a pause that the video omits
                self._output.mux([*self._encoder.encode_samples(chunk.samples[None] / np.float32(2**15), start_s)])
                self._stall_start_s = None
                self._has_sound = self._has_sound or (start_s >= 0 and bool(chunk.samples.any()))
