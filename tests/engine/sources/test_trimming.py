import itertools
from contextlib import closing
from functools import partial

import av
import cv2
import numpy as np
import pytest
from audio_support import decode_audio, find_onsets_s
from server_support import RangeHandler, serve
from support import decode_video, serve_mjpeg, write_clip

from mvface.errors import SourceError
from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.config import SourceConfig
from mvface.sources.factory import open_source
from mvface.sources.time_range import TimeRange

IMAGES = [np.full((32, 32, 3), index % 256, np.uint8) for index in range(400)]
VARIABLE_TIMES_S = np.cumsum(np.r_[0, np.random.default_rng(0).integers(10, 90, len(IMAGES) - 1) / 1000]).tolist()


def read_frames(name, *times_s, **options):
    with closing(open_source(name, SourceConfig(time_range=TimeRange(*times_s), **options))) as source:
        return [(frame.index, frame.time_s, frame.image.mean()) for frame in source.read_frames()]


@pytest.mark.parametrize("is_remote", [False, True])  # a remote file, like a large one, is not scanned from its start
@pytest.mark.parametrize("times_s", [None, VARIABLE_TIMES_S], ids=["constant rate", "variable rate"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_adjacent_ranges_give_exactly_the_frames_of_the_whole_file(tmp_path, name, times_s, is_remote):
    path = write_clip(tmp_path / name, IMAGES, times_s)
    with serve(partial(RangeHandler, directory=tmp_path)) as address:
        location = f"http://{address}/{name}" if is_remote else path
        parts = [read_frames(location, *pair) for pair in itertools.pairwise([0, 0.5, 3.01, 9, 13, 999])]
    assert list(itertools.chain(*parts)) == read_frames(path)
    assert parts[3][0][1] >= 9 > parts[2][-1][1]


def test_start_after_a_discontinuity_in_a_large_file(tmp_path):
    part = write_clip(tmp_path / "part.ts", IMAGES[:60]).read_bytes()
    null_packets = (b"\x47\x1f\xff\x10" + bytes(184)) * 1_100_000  # 207 MB
    (path := tmp_path / "a.ts").write_bytes(part + null_packets + part)
    frames = read_frames(path, 3)
    path.unlink()
    assert [frame[:2] for frame in frames] == [(index, pytest.approx(index / 30)) for index in range(90, 120)]


def test_image_sequence_and_rotated_playback_are_trimmed(tmp_path):
    for index in range(10):
        cv2.imwrite(tmp_path / f"{index}.png", IMAGES[index])
    assert read_frames(tmp_path, 0.25, 0.5, folder_rate_hz=10) == [(3, 0.3, 3), (4, 0.4, 4)]
    assert [index for index, _, _ in read_frames("demo", 1, 1.1, realtime=True, rotation_deg=90)] == [30, 31, 32]


@pytest.mark.parametrize(
    ("times_s", "message"),
    [((8,), "from 0:08: its last frame is at 0:07.966"), ((1.01, 1.02), "0:01.010 to 0:01.020: the range contains no")],
)
def test_range_without_frames_is_an_error(times_s, message):
    with pytest.raises(SourceError, match=message):
        read_frames("demo", *times_s)


def test_live_source_can_end_but_cannot_seek():
    with serve_mjpeg(IMAGES[0]) as address:
        assert 0 <= read_frames(f"http://{address}/video", 0, 0.2)[-1][1] < 0.2
        with pytest.raises(SourceError, match="a live source cannot seek"):
            read_frames(f"http://{address}/video", 1)


@pytest.mark.parametrize(("end_s", "is_reported"), [(2, False), (99, True)])
def test_truncation_is_reported_only_within_the_range(tmp_path, end_s, is_reported):
    path = write_clip(tmp_path / "a.mkv", IMAGES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with closing(open_source(path, SourceConfig(time_range=TimeRange(1, end_s)))) as source:
        assert list(source.read_frames()) and ("truncated" in source.decode_error) == is_reported


def write_clip_with_tones(path, codec):
    """Write `IMAGES` with a tone of 0.1 s at every whole second."""
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 30, {"preset": "ultrafast", "g": "30"}, width=32, height=32)
        audio = container.add_stream(codec, 48_000, layout="mono")
        times_s = np.arange(48_000 * len(IMAGES) // 30) / 48_000
        samples = np.float32(0.5 * np.sin(2 * np.pi * 880 * times_s) * (times_s % 1 < 0.1))
        audio_frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        audio_frame.sample_rate, audio_frame.pts = 48_000, 0
        packets = audio.encode(audio_frame) + audio.encode()
        for index, image in enumerate(IMAGES):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = index
            packets += video.encode(frame)
        container.mux(sorted(packets + video.encode(), key=lambda packet: packet.dts * packet.time_base))
    return path


@pytest.mark.parametrize(
    ("name", "codec", "output_name"),
    [("a.mp4", "aac", "out.mp4"), ("a.mkv", "flac", "out.mkv"), ("a.ts", "mp2", "out.mov")],
)
def test_audio_is_cut_with_the_video(tmp_path, name, codec, output_name):
    path, output_path = write_clip_with_tones(tmp_path / name, codec), tmp_path / output_name
    with closing(open_source(path, SourceConfig(time_range=TimeRange(11.59, 13.2)))) as source:
        frames = list(source.read_frames())
        with closing(VideoWriter(output_path, 30, audio_track=source.audio_track)) as writer:
            for frame in frames:
                writer.write(frame.image, frame.time_s - source.start_s)
    video_start_s = decode_video(output_path)[0][0]
    times_s, samples = decode_audio(output_path)
    assert find_onsets_s(times_s - video_start_s, samples, 0.1) == pytest.approx([0.4, 1.4], abs=0.015)
    assert times_s[[0, -1]] - video_start_s == pytest.approx([0, 1.6], abs=0.03)
