"""Encodes timestamped samples as one continuous AAC stream."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph

SAMPLE_RATE_HZ = 48_000
_TIME_BASE_S = Fraction(1, SAMPLE_RATE_HZ)
_SILENCE_SAMPLE_COUNT = SAMPLE_RATE_HZ // 100
MAX_GAP_S = 1.0  # FFmpeg would allocate a longer silence in one piece


class AacEncoder:
    """Adds a stream that starts at time 0 to `output`. The methods lazily yield its packets.

    Args:
        layout: "mono" or "stereo".
        max_error_s: At a larger timestamp error, the audio is padded or trimmed.
        max_stretch: A smaller error is corrected by stretching the audio by up to this fraction.
    """

    def __init__(self, output: OutputContainer, layout: str, max_error_s: float, max_stretch: float = 0.0) -> None:
        self.end_s = 0.0
        self.layout = layout
        self._stream = output.add_stream("aac", SAMPLE_RATE_HZ, {"aac_coder": "fast"}, layout=layout)
        self._graph = graph = Graph()
        options = f"async={max(max_stretch * SAMPLE_RATE_HZ, 1)}:min_hard_comp={max_error_s}:first_pts=0"
        graph.link_nodes(
            graph.add_abuffer(sample_rate=SAMPLE_RATE_HZ, format="fltp", layout=layout, time_base=_TIME_BASE_S),
            graph.add("aresample", options),
            graph.add("abuffersink"),
        ).configure()

    def encode_samples(self, samples: np.ndarray, start_s: float) -> Iterator[av.Packet]:
        """Encode the (channel, sample) float32 `samples`, the first of which plays at `start_s`."""
        yield from self.encode_silence(start_s - MAX_GAP_S)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", self.layout)
        frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE_HZ, _TIME_BASE_S, round(start_s * SAMPLE_RATE_HZ)
        self.end_s = max(self.end_s, start_s + frame.samples / SAMPLE_RATE_HZ)
        yield from self._encode_frame(frame)

    def encode_silence(self, until_s: float) -> Iterator[av.Packet]:
        """Extend the stream to `until_s`."""
        while self.end_s < until_s:
            silence = np.zeros((av.AudioLayout(self.layout).nb_channels, _SILENCE_SAMPLE_COUNT), np.float32)
            yield from self.encode_samples(silence, self.end_s)

    def flush(self) -> Iterator[av.Packet]:
        """End the stream."""
        yield from self._encode_frame(None)
        yield from self._stream.encode()

    def _encode_frame(self, frame: av.AudioFrame | None) -> Iterator[av.Packet]:
        self._graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(resampled := self._graph.pull(), av.AudioFrame):
                yield from self._stream.encode(resampled)
