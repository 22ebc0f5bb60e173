"""Synchronization, with a fake microphone and a fake camera on a simulated clock."""

from contextlib import closing

import numpy as np
import pytest
from audio_support import decode_audio, find_onsets_s

from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.devices.microphone import SAMPLE_RATE_HZ, CaptureBuffer

IMAGE = np.zeros((16, 16, 3), np.uint8)
CLOCK_ORIGIN_S = 5000.0
FRAME_RATE_HZ = 4
CHUNK_SAMPLE_COUNT = 2400


def generate_chunks(duration_s, drift, get_delay_s):
    """Yield (arrival time, samples) of a tone at 1, 3, 5... s. A delay of None loses the chunk."""
    rng = np.random.default_rng(0)
    arrival_s = -np.inf
    for start_index in range(-SAMPLE_RATE_HZ, round((1 + drift) * duration_s * SAMPLE_RATE_HZ), CHUNK_SAMPLE_COUNT):
        times_s = (start_index + np.arange(CHUNK_SAMPLE_COUNT)) / SAMPLE_RATE_HZ / (1 + drift)
        if (delay_s := get_delay_s(times_s[-1])) is not None:
            arrival_s = max(arrival_s, times_s[-1] + delay_s + rng.exponential(0.01))
            yield arrival_s, np.int16(16_000 * np.sin(2 * np.pi * 880 * times_s) * (abs(times_s % 2 - 1.05) < 0.05))


def record_tones(path, duration_s, drift=0, get_delay_s=lambda _: 0, get_captured_s=lambda time_s: time_s):
    """Return the times of the tones in a recording. `get_captured_s` gives the arrival time of each video frame."""
    buffer, chunks = CaptureBuffer(), generate_chunks(get_captured_s(duration_s), drift, get_delay_s)
    chunk = next(chunks)
    with closing(VideoWriter(path, FRAME_RATE_HZ, audio_track=buffer, is_live=True)) as writer:
        for time_s in np.arange(duration_s * FRAME_RATE_HZ) / FRAME_RATE_HZ:
            while chunk and chunk[0] <= get_captured_s(time_s):
                buffer.add_samples(chunk[1], CLOCK_ORIGIN_S + chunk[0])
                chunk = next(chunks, None)
            writer.write(IMAGE, time_s, captured_s=CLOCK_ORIGIN_S + get_captured_s(time_s))
    times_s, samples = decode_audio(path)
    assert times_s[[0, -1]] == pytest.approx([0, duration_s], abs=0.05)
    return find_onsets_s(times_s, samples, 0.1)


@pytest.mark.parametrize(("drift", "duration_s"), [(0.0015, 60), (-0.0015, 60), (0.02, 10)])
def test_audio_follows_the_video_when_the_device_clock_drifts(tmp_path, drift, duration_s):
    tones_s = record_tones(tmp_path / "a.mp4", duration_s, drift)
    assert tones_s == pytest.approx(range(1, duration_s, 2), abs=0.04)


def test_delayed_samples_keep_their_time(tmp_path):
    tones_s = record_tones(tmp_path / "a.mp4", 8, get_delay_s=lambda time_s: 0.7 if 2.8 < time_s < 2.9 else 0)
    assert tones_s == pytest.approx([1, 3, 5, 7], abs=0.02)


@pytest.mark.parametrize(("end_s", "expected_s"), [(2.2, [1, 3, 5, 7]), (6, [1, 7]), (99, [1])])
def test_lost_samples_become_silence(tmp_path, caplog, end_s, expected_s):
    tones_s = record_tones(tmp_path / "a.mp4", 8, get_delay_s=lambda time_s: None if 2 < time_s < end_s else 0)
    assert tones_s == pytest.approx(expected_s, abs=0.02)
    assert len(caplog.messages) == (end_s >= 6)


def test_recording_without_sound_gives_a_warning(tmp_path, caplog):
    assert len(record_tones(tmp_path / "a.mp4", 0.5)) == 0
    assert "recorded only silence" in caplog.text


def test_pause_that_the_video_omits_is_omitted_from_the_audio(tmp_path):
    tones_s = record_tones(tmp_path / "a.mp4", 6, get_captured_s=lambda time_s: time_s + 10.5 * (time_s >= 2))
    assert tones_s == pytest.approx([1, 2.5, 4.5], abs=0.02)
