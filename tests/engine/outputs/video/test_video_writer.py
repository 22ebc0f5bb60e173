"""Video output, and the round trip from `VideoSource` through `VideoWriter`."""

from contextlib import closing

import av
import numpy as np
import pytest
from support import decode_video, write_clip

from mvface.outputs.video.video_writer import VideoWriter
from mvface.rendering.primitives import Dots
from mvface.sources.video.source import VideoSource


def transcode_video(path, output_path):
    with closing(VideoSource(path)) as source:
        frames = list(source.read_frames())
        with closing(VideoWriter(output_path, source.rate_hz, source.color_tags, source.audio_track)) as writer:
            for frame in frames:
                writer.write(frame.image, frame.time_s)
    return source, frames


def make_moving_noise(frame_count):
    noise = np.random.default_rng(0).integers(0, 256, (48, 64 + frame_count, 3), np.uint8)
    return [noise[:, shift : shift + 64] for shift in range(frame_count)]


def read_audio_packet_tails(container):
    """The end of a packet is unchanged by remuxing, unlike its header."""
    return {bytes(packet)[-6:] for packet in container.demux(audio=0) if packet.size}


@pytest.mark.parametrize("matrix", [1, 6])
def test_overlay_keeps_its_color_and_does_not_modify_the_source_frame(tmp_path, portrait, matrix):
    def set_color_tags(_, stream):
        stream.codec_context.colorspace = matrix

    color_rgb = (70, 225, 160)
    dot = Dots(np.array([[100.0, 60.0]]), color_rgb, 20, True)
    with closing(VideoSource(write_clip(tmp_path / "a.mp4", [portrait], prepare=set_color_tags))) as source:
        (frame,) = source.read_frames()
        with closing(VideoWriter(tmp_path / "out.mp4", 30, source.color_tags)) as writer:
            writer.write(frame.buffer, 0, [dot])
    ((_, written),) = decode_video(tmp_path / "out.mp4")
    assert written[50:70, 90:110].mean(axis=(0, 1)) == pytest.approx(color_rgb[::-1], abs=4)
    assert np.abs(written.astype(int) - frame.image)[100:].mean() < 2.5
    assert np.array_equal(frame.image, decode_video(tmp_path / "a.mp4")[0][1])


def test_odd_size_is_padded_and_keeps_timestamps_and_colors(tmp_path):
    image, times_s = np.full((51, 75, 3), (30, 200, 120), np.uint8), [0, 0.03, 0.5, 0.52]
    with closing(VideoWriter(tmp_path / "out.mp4", 30)) as writer:
        for time_s in times_s:
            writer.write(image, time_s)
    frames = decode_video(tmp_path / "out.mp4")
    assert [time_s for time_s, _ in frames] == pytest.approx(times_s)
    assert frames[0][1].shape == (52, 76, 3)
    assert frames[0][1][20, 20] == pytest.approx((30, 200, 120), abs=4)
    with av.open(tmp_path / "out.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")


@pytest.mark.parametrize("is_constant_rate", [True, False])
@pytest.mark.parametrize("is_live", [True, False])
def test_every_frame_keeps_its_timestamp_for_any_frame_count(tmp_path, is_constant_rate, is_live):
    rng = np.random.default_rng(0)
    for frame_count in range(1, 50):
        times_s = np.cumsum(
            np.r_[0, np.full(frame_count - 1, 1 / 30) if is_constant_rate else rng.uniform(0.01, 0.2, frame_count - 1)]
        )
        with closing(VideoWriter(tmp_path / "out.mp4", 30, is_live=is_live)) as writer:
            for image, time_s in zip(make_moving_noise(frame_count), times_s, strict=True):
                writer.write(np.ascontiguousarray(image), time_s)
        assert [time_s for time_s, _ in decode_video(tmp_path / "out.mp4")] == pytest.approx(times_s, abs=1e-4)


@pytest.mark.parametrize(("matrix", "primaries", "transfer"), [(2, 2, 2), (1, 1, 1), (6, 6, 6), (9, 9, 14)])
def test_colors_and_color_tags_are_preserved(tmp_path, matrix, primaries, transfer):
    def set_color_tags(_, video):
        codec = video.codec_context
        codec.colorspace, codec.color_primaries, codec.color_trc = matrix, primaries, transfer

    path = write_clip(tmp_path / "in.mp4", [np.full((48, 64, 3), (60, 170, 110), np.uint8)], prepare=set_color_tags)
    transcode_video(path, tmp_path / "out.mp4")
    with av.open(path) as input_file, av.open(tmp_path / "out.mp4") as output_file:
        input_frame, output_frame = next(input_file.decode(video=0)), next(output_file.decode(video=0))
        assert (output_frame.colorspace, output_frame.color_primaries, output_frame.color_trc) == (
            matrix,
            primaries,
            transfer,
        )
        assert np.abs(input_frame.to_ndarray().astype(int) - output_frame.to_ndarray()).max() <= 2


@pytest.mark.parametrize("output_name", ["out.mp4", "out.mov", "out.mkv"])
@pytest.mark.parametrize(
    ("name", "audio_codec", "is_copied"),
    [
        ("a.mp4", "aac", True),
        ("a.ts", "aac", True),
        ("a.mkv", "libmp3lame", True),
        ("a.mkv", "pcm_s16le", False),
        ("a.ts", "mp2", False),
    ],
)
def test_audio_is_copied_or_transcoded_and_stays_synchronized(tmp_path, name, audio_codec, is_copied, output_name):
    path = write_clip(tmp_path / name, make_moving_noise(45), [3 + i / 30 for i in range(45)], audio_codec=audio_codec)
    transcode_video(path, tmp_path / output_name)
    with av.open(path) as input_file, av.open(tmp_path / output_name) as output_file:
        assert (read_audio_packet_tails(output_file) <= read_audio_packet_tails(input_file)) == is_copied
        assert output_file.streams.audio[0].codec_context.codec.canonical_name in ("aac", "mp3")
    with av.open(tmp_path / output_name) as container:
        frames = list(container.decode(audio=0))
    first_beep_frame = next(frame for frame in frames if np.abs(frame.to_ndarray()).max() > 0.2)
    video_start_s = decode_video(tmp_path / output_name)[0][0]
    assert first_beep_frame.time - video_start_s == pytest.approx(0.5, abs=0.045) and frames[-1].time == pytest.approx(
        1.5, abs=0.12
    )


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", {}),
        ("a.webm", "libvpx", {}),
        ("a.avi", "mpeg4", {}),
        ("a.wmv", "wmv2", {}),
    ],
)
def test_truncated_video_is_transcoded_partially_and_sets_decode_error(tmp_path, name, codec, options):
    path = write_clip(tmp_path / name, make_moving_noise(90), codec=codec, **options)
    assert transcode_video(path, tmp_path / "out.mp4")[0].decode_error == ""
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    source, frames = transcode_video(path, tmp_path / "out.mp4")
    assert 20 < len(frames) < 90 and source.decode_error.startswith(f"{path} is ")


def test_corrupt_packets_are_skipped_and_set_decode_error(tmp_path):
    path = write_clip(tmp_path / "a.mp4", make_moving_noise(90), codec="mjpeg", pix_fmt="yuvj420p")
    data, middle = path.read_bytes(), path.stat().st_size // 2
    path.write_bytes(data[:middle] + bytes(9000) + data[middle + 9000 :])
    source, frames = transcode_video(path, tmp_path / "out.mp4")
    assert 80 < len(frames) < 90 and frames[-1].time_s == pytest.approx(89 / 30)
    assert "corrupt near 1." in source.decode_error


def test_audio_longer_than_video_is_not_a_decode_error(tmp_path):
    path = write_clip(tmp_path / "a.mkv", make_moving_noise(60), [i / 100 for i in range(60)], audio_codec="aac")
    assert transcode_video(path, tmp_path / "out.mp4")[0].decode_error == ""
