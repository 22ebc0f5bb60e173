"""Microphone capture, with each chunk of samples timed on the clock that times the video frames."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from mvface.errors import SourceError
from mvface.sources.base import Source
from mvface.sources.devices.native_messages import discard_native_messages

AUDIO_BACKEND_NAMES = ("WASAPI", "COREAUDIO", "PULSEAUDIO", "ALSA")  # miniaudio's default includes a silent device
SAMPLE_RATE_HZ = 48_000
LOOKAHEAD_S = 0.25  # a chunk is timed from the arrivals in this interval after its own
_CHUNK_DURATION_MS = 10
_MAX_BUFFERED_CHUNK_COUNT = 6000  # one minute; nothing is read during a camera outage
# PulseAudio's loopback of an output, which records other programs, and ALSA's source of silence.
_VIRTUAL_INPUTS = ("Monitor of ", "Discard all samples")


class AudioChunk(NamedTuple):
    """Mono int16 `samples`, of which the first was captured when `time.perf_counter()` was `start_s`."""

    start_s: float
    samples: np.ndarray


class _ReceivedChunk(NamedTuple):
    arrival_s: float
    device_start_s: float  # the duration of all earlier samples
    clock_offset_s: float  # the arrival time minus the device time of the chunk's end
    samples: np.ndarray


class CaptureBuffer:
    """Passes samples from the capture thread to one reader, and estimates when they were captured.

    The sample count drifts against the system clock and omits lost samples, while an arrival can be late but never
    early. So a chunk is timed by its sample count plus the smallest clock offset among the chunks that follow it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chunks: deque[_ReceivedChunk] = deque(maxlen=_MAX_BUFFERED_CHUNK_COUNT)
        self._sample_count = 0

    def add_samples(self, samples: np.ndarray, arrival_s: float) -> None:
        """Append `samples`, which were received at `arrival_s`."""
        device_start_s = self._sample_count / SAMPLE_RATE_HZ
        self._sample_count += len(samples)
        clock_offset_s = arrival_s - self._sample_count / SAMPLE_RATE_HZ
        with self._lock:
            self._chunks.append(_ReceivedChunk(arrival_s, device_start_s, clock_offset_s, samples))

    def take_chunks(self, until_s: float) -> Iterator[AudioChunk]:
        """Remove and yield the chunks that start before `until_s`, which should be `LOOKAHEAD_S` in the past."""
        while chunk := self._take_chunk(until_s):
            yield chunk

    def _take_chunk(self, until_s: float) -> AudioChunk | None:
        with self._lock:
            if not self._chunks:
                return None
            first = self._chunks[0]
            window = itertools.takewhile(lambda chunk: chunk.arrival_s <= first.arrival_s + LOOKAHEAD_S, self._chunks)
            start_s = first.device_start_s + min(chunk.clock_offset_s for chunk in window)
            return AudioChunk(start_s, self._chunks.popleft().samples) if start_s < until_s else None


@contextmanager
def open_microphone(source: Source) -> Iterator[CaptureBuffer]:
    """Capture a microphone into the yielded buffer, to accompany `source`, or raise `SourceError`."""
    if not source.is_live:
        raise SourceError(f"cannot record the microphone with {source.name}: it is not a camera or a live stream")
    buffer = CaptureBuffer()
    receiver = _receive_samples(buffer)
    next(receiver)
    with _start_capture(receiver):
        yield buffer


@discard_native_messages()
def _start_capture(receiver: Generator[None, Any]) -> Any:
    """Return the first microphone that starts, trying the system's default input first."""
    import miniaudio  # deferred: it is slow to import

    class DeviceList(miniaudio.Devices):
        def _get_info(self, device_type: Any, info: Any) -> dict[str, Any]:
            return {"is_default": info.isDefault}  # the base class opens each device, and fails if any is busy

    backends = [miniaudio.Backend[name] for name in AUDIO_BACKEND_NAMES]
    inputs = []
    with suppress(miniaudio.MiniaudioError):
        inputs = [info for info in DeviceList(backends).get_captures() if not info["name"].startswith(_VIRTUAL_INPUTS)]
    for info in sorted(inputs, key=lambda info: not info["is_default"]):
        with suppress(miniaudio.MiniaudioError):
            device = miniaudio.CaptureDevice(
                nchannels=1,
                sample_rate=SAMPLE_RATE_HZ,
                buffersize_msec=_CHUNK_DURATION_MS,
                device_id=info["id"],
                backends=backends,
                app_name="mvface",
            )
            device.start(receiver)
            return device
    raise SourceError("cannot open the microphone: none is connected, or access is denied")


def _receive_samples(buffer: CaptureBuffer) -> Generator[None, Any]:
    while True:
        samples = yield
        buffer.add_samples(np.frombuffer(samples, np.int16), time.perf_counter())
