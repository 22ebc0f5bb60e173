"""Plays the audible alarm."""

import math
import threading
import time

import miniaudio
import numpy as np
from PySide6.QtCore import QObject, Signal

from mvface.sources.devices.microphone import AUDIO_BACKEND_NAMES
from mvface.sources.devices.native_messages import discard_native_messages

_SAMPLE_RATE_HZ = 22_050
_REPEAT_INTERVAL_S = 1.0
_BEEP_DURATION_S = 0.16
_BEEP_FREQUENCIES_HZ = (880, 1175)
_FADE_DURATION_S = 0.02
_AMPLITUDE = 16_000
_BUFFER_DRAIN_S = 0.25


class Alarm(QObject):
    """Two rising beeps, played on a background thread because opening an audio device can block.

    Attributes:
        playback_failed: Emitted from that thread if there is no audio device. The alarm then stays silent.
    """

    playback_failed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._next_play_time_s = 0.0

    def play(self) -> None:
        """Play the beeps, at most once per repeat interval. Call this repeatedly while an alert is active."""
        if time.monotonic() >= self._next_play_time_s:
            self._next_play_time_s = time.monotonic() + _REPEAT_INTERVAL_S
            threading.Thread(target=self._play_beeps, name="mvface alarm").start()

    def _play_beeps(self) -> None:
        stream = miniaudio.stream_raw_pcm_memory(_synthesize_beeps().tobytes(), nchannels=1, sample_width=2)
        backends = [miniaudio.Backend[name] for name in AUDIO_BACKEND_NAMES]
        try:
            with discard_native_messages():
                device = miniaudio.PlaybackDevice(
                    nchannels=1, sample_rate=_SAMPLE_RATE_HZ, buffersize_msec=60, backends=backends
                )
            with device:
                device.start(stream)
                time.sleep(len(_BEEP_FREQUENCIES_HZ) * _BEEP_DURATION_S + _BUFFER_DRAIN_S)
        except miniaudio.MiniaudioError:
            self._next_play_time_s = math.inf
            self.playback_failed.emit()


def _synthesize_beeps() -> np.ndarray:
    times_s = np.arange(round(_BEEP_DURATION_S * _SAMPLE_RATE_HZ)) / _SAMPLE_RATE_HZ
    envelope = _AMPLITUDE * np.minimum(np.minimum(times_s, _BEEP_DURATION_S - times_s) / _FADE_DURATION_S, 1)
    beeps = [envelope * np.sin(2 * np.pi * frequency_hz * times_s) for frequency_hz in _BEEP_FREQUENCIES_HZ]
    return np.concatenate(beeps).astype(np.int16)
