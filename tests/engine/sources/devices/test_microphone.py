import math
import time
from types import SimpleNamespace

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
