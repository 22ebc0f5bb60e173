"""Timestamp discontinuities, and the choice and synchronization of the recorded audio."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from support import write_clip

from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.video.source import VideoSource

RATE_HZ = 25
SAMPLE_RATE_HZ = 48_000
BEEP_DELAY_S = 0.3


def encode_audio(stream, start_s, duration_s, beep_delay_s=BEEP_DELAY_S):
    time_s = np.arange(round(SAMPLE_RATE_HZ * duration_s)) / SAMPLE_RATE_HZ
    samples = np.float32(0.5 * np.sin(2 * np.pi * 880 * time_s) * (abs(time_s - beep_delay_s - 0.05) < 0.05))
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, frame.time_base = SAMPLE_RATE_HZ, Fraction(1, SAMPLE_RATE_HZ)
    frame.pts = round(SAMPLE_RATE_HZ * start_s)
    return stream.encode(frame) + stream.encode()


def write_segment(path, times_s, audio_s, audio_codec="aac", brightness=0):
    """The audio starts with the video, lasts `audio_s`, and has one beep."""
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", RATE_HZ, {"preset": "ultrafast", "bf": "2"}, width=32, height=32)
        audio = container.add_stream(audio_codec, SAMPLE_RATE_HZ, layout="mono")
        packets = encode_audio(audio, times_s[0], audio_s) if audio_s else []
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), brightness, np.uint8), "bgr24")
            frame.pts = round(time_s * RATE_HZ)
            packets += video.encode(frame)
        container.mux(sorted(packets + video.encode(), key=lambda packet: packet.dts * packet.time_base))
    return path


def join_segments(directory, starts_s, audio_durations_s, audio_codec="aac"):
    """Concatenate MPEG-TS segments that have 1 s of video each."""
    with (directory / "joined.ts").open("wb") as file:
        for index, (start_s, audio_s) in enumerate(zip(starts_s, audio_durations_s, strict=True)):
            times_s = start_s + np.arange(RATE_HZ) / RATE_HZ
            file.write(write_segment(directory / "part.ts", times_s, audio_s, audio_codec, 20 * index).read_bytes())
    return directory / "joined.ts"


def record_video(path):
    """Return the source's frame times, and the beep times that a player which ignores audio timestamps gives."""
    output_path = path.with_name("out.mp4")
    with closing(VideoSource(path)) as source:
        frames = list(source.read_frames())
        assert not source.decode_error
        with closing(VideoWriter(output_path, source.rate_hz, source.color_tags, source.audio_track)) as writer:
            writer.audio_end_s = frames[-1].time_s + 1
            for frame in frames:
                writer.write(frame.buffer, frame.time_s)
    with av.open(output_path) as container:
        audio_frames = list(container.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in audio_frames])
    assert audio_frames[-1].time == pytest.approx(audio_frames[0].time + len(samples) / SAMPLE_RATE_HZ, abs=0.03)
    loud_times_s = audio_frames[0].time + np.flatnonzero(abs(samples) > 0.2) / SAMPLE_RATE_HZ
    return [frame.time_s for frame in frames], loud_times_s[np.diff(loud_times_s, prepend=-1) > 0.2].tolist()


@pytest.mark.parametrize(
    ("starts_s", "audio_durations_s", "audio_codec"),
    [
        ([2] * 12, [0.7] * 12, "aac"),
        ([2] * 12, [1.2] * 12, "aac"),
        ([2] * 6, [0.7] * 6, "libmp3lame"),
        ([2] * 12, [0.95] * 12, "mp2"),
        ([2, 3600, 3601, 20, 7200, 2], [1, 1, 1, 0.7, 1.2, 1], "aac"),
        ([2, 2, 2, 2, 500, 2], [1, 0, 0, 1, 0, 1], "aac"),
    ],
)
def test_joined_segments_are_continuous_and_synchronized(tmp_path, starts_s, audio_durations_s, audio_codec):
    frame_times_s, beep_times_s = record_video(join_segments(tmp_path, starts_s, audio_durations_s, audio_codec))
    assert frame_times_s == pytest.approx(np.arange(RATE_HZ * len(starts_s)) / RATE_HZ, abs=1e-3)
    assert beep_times_s == pytest.approx(np.flatnonzero(audio_durations_s) + BEEP_DELAY_S, abs=0.04)


def test_joined_program_streams_with_sparse_timestamps_are_synchronized(tmp_path):
    parts = [write_segment(tmp_path / f"{s}.mpg", s + np.arange(RATE_HZ) / RATE_HZ, 0.7, "mp2") for s in (2, 60, 5)]
    (tmp_path / "joined.mpg").write_bytes(b"".join(path.read_bytes() for path in parts))
    assert record_video(tmp_path / "joined.mpg")[1] == pytest.approx(np.arange(3) + BEEP_DELAY_S, abs=0.04)


@pytest.mark.parametrize(("name", "gap_s"), [("a.mkv", 3600), ("a.mp4", 3600), ("a.ts", 5)])
def test_variable_frame_rate_gap_is_preserved(tmp_path, name, gap_s):
    times_s = [0, 0.04, 0.08, gap_s, gap_s + 0.04, gap_s + 0.08]
    with closing(VideoSource(write_clip(tmp_path / name, [np.zeros((32, 32, 3), np.uint8)] * 6, times_s))) as source:
        assert [frame.time_s for frame in source.read_frames()] == pytest.approx(times_s)


def test_video_gap_is_preserved_if_the_audio_continues(tmp_path):
    times_s = np.r_[0:10, 300:310] / RATE_HZ
    frame_times_s, beep_times_s = record_video(write_segment(tmp_path / "a.ts", times_s + 2, 12.4, "mp2"))
    assert frame_times_s == pytest.approx(times_s) and beep_times_s == pytest.approx([BEEP_DELAY_S], abs=0.04)


def test_seek_and_duration_use_the_continuous_timeline(tmp_path):
    with closing(VideoSource(join_segments(tmp_path, [2, 2, 3600], [1] * 3))) as source:
        next(source.read_frames())
        for start_s, brightness in [(2.4, 40), (1.2, 20), (0, 0)]:
            frame = next(source.read_frames_from(start_s))
            assert frame.time_s == pytest.approx(start_s) and frame.image.mean() == pytest.approx(brightness, abs=3)
        assert source.duration_s == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_default_audio_track_is_recorded(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        video = container.add_stream("libx264", RATE_HZ, width=32, height=32)
        other_audio, default_audio = (container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono") for _ in range(2))
        default_audio.disposition = av.stream.Disposition.default
        container.mux(video.encode(av.VideoFrame(32, 32, "yuv420p")) + video.encode())
        container.mux(encode_audio(other_audio, 0, 0.8, 0.1) + encode_audio(default_audio, 0, 0.8, 0.5))
    assert record_video(tmp_path / name)[1] == pytest.approx([0.5], abs=0.04)
