import ctypes.util
import math
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from audio_support import requires_pulseaudio
from support import wait_until

from mvface.sources.devices.microphone import SAMPLE_RATE_HZ, open_microphone


@requires_pulseaudio
def test_samples_are_captured_and_timed_on_the_frame_clock(start_pulseaudio):
    start_pulseaudio("module-null-source")
    chunks = []

    def has_half_a_second():
        chunks.extend(buffer.take_chunks(math.inf))
        return sum(len(chunk.samples) for chunk in chunks) >= SAMPLE_RATE_HZ / 2

    start_s = time.perf_counter()
    with open_microphone(SimpleNamespace(is_live=True)) as buffer:
        wait_until(has_half_a_second)
    assert start_s < chunks[-1].start_s < time.perf_counter()


def read_samples():
    chunks = []
    with open_microphone(SimpleNamespace(is_live=True)) as buffer:
        wait_until(lambda: chunks.extend(buffer.take_chunks(math.inf)) or len(chunks) > 5)
    return np.concatenate([chunk.samples for chunk in chunks])


@requires_pulseaudio
def test_default_input_that_is_a_monitor_is_passed_over(start_pulseaudio):
    start_pulseaudio("module-null-sink sink_name=speakers", "module-sine-source")
    subprocess.run(["pactl", "set-default-source", "speakers.monitor"], check=True)
    assert np.abs(read_samples()).max() > 1000  # the monitor is silent


@pytest.mark.skipif(not ctypes.util.find_library("asound"), reason="requires ALSA")
def test_alsa_device_that_cannot_be_opened_does_not_hide_the_others(tmp_path):
    (tmp_path / "alsa.conf").write_text(
        "defaults.namehint.showall on\n"
        'pcm.broken { type hw card 31 hint.description "Broken" }\n'
        'pcm.working { type null hint.description "Working" }\n'
    )
    script = (  # in a process of its own, because ALSA reads its configuration once
        "from types import SimpleNamespace\n"
        "from mvface.sources.devices import microphone\n"
        "microphone.AUDIO_BACKEND_NAMES = ['ALSA']\n"
        "with microphone.open_microphone(SimpleNamespace(is_live=True)): print('opened')"
    )
    environment = os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=60)
    assert result.stdout == "opened\n", result.stderr
