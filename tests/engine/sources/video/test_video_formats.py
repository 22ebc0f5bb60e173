"""Elementary streams, color matrices, display matrices and image containers."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from av.bitstream import BitStreamFilterContext
from PIL import Image
from support import decode_video, write_clip

from mvface.errors import SourceError
from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.paths import is_video_file
from mvface.sources.video.source import VideoSource

IMAGES = [np.full((48, 64, 3), 16 * index, np.uint8) for index in range(12)]


def encode_frames(path, frames, codec, rate_hz=30, format_name=None, **options):
    with av.open(path, "w", format_name) as container:
        stream = container.add_stream(codec, rate_hz, options, width=64, height=48)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for index, frame in enumerate(frames):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def make_frames(images):
    return [av.VideoFrame.from_ndarray(image, "bgr24") for image in images]


def read_frames(path, **arguments):
    with closing(VideoSource(path, **arguments)) as source:
        return list(source.read_frames())


@pytest.mark.parametrize(
    ("name", "format_name", "codec", "rate_hz"),
    [
        ("a.h264", "h264", "libx264", 60),
        ("a.264", "h264", "libx264", 120),
        ("a.avc", "h264", "libx264", Fraction(30_000, 1001)),
        ("a.265", "hevc", "libx265", 10),
        ("a.m1v", "mpeg1video", "mpeg1video", 60),
        ("a.m2v", "mpeg2video", "mpeg2video", 50),
        ("a.m4v", "m4v", "mpeg4", Fraction(30_000, 1001)),
        ("a.mxf", "mxf", "mpeg2video", 60),
    ],
)
def test_stream_is_timed_at_its_stated_rate_and_is_seekable(tmp_path, caplog, name, format_name, codec, rate_hz):
    options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    path = encode_frames(tmp_path / name, make_frames(IMAGES), codec, rate_hz, format_name, **options)
    assert is_video_file(path)
    with closing(VideoSource(path)) as source:
        frames = list(source.read_frames())
        assert source.rate_hz == pytest.approx(rate_hz)
        assert [frame.time_s for frame in frames] == pytest.approx([index / rate_hz for index in range(12)], abs=1e-4)
        for index in (7, 0):
            frame = next(source.read_frames_from(float(index / rate_hz)))
            assert frame.index == index and np.array_equal(frame.image, frames[index].image)
    assert not caplog.messages


@pytest.mark.parametrize("format_name", ["mjpeg", "mpjpeg"])
def test_stream_without_a_rate_uses_the_default_rate_or_warns(tmp_path, caplog, format_name):
    path = encode_frames(tmp_path / "a.mjpg", make_frames(IMAGES), "mjpeg", 60, format_name)
    assert read_frames(path, default_rate_hz=60)[6].time_s == pytest.approx(0.1) and not caplog.messages
    assert read_frames(path)[5].time_s == pytest.approx(0.2)
    assert caplog.messages == [f"{path} states no frame rate; assuming 25 fps"]


def write_uniform_clip(path, plane_values, matrix, color_range):
    frame = av.VideoFrame(64, 48, "yuv420p")
    for plane, value in zip(frame.planes, plane_values, strict=True):
        plane.update(bytes([round(value)]) * plane.buffer_size)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "0"}, width=64, height=48)
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, color_range
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize("is_full_range", [False, True])
def test_ycgco_video_keeps_its_color_in_images_and_recordings(tmp_path, is_full_range):
    bgr = np.array([40, 120, 220])
    blue, green, red = bgr if is_full_range else 16 + bgr * 219 / 255
    planes = (green / 2 + (red + blue) / 4, 128 + green / 2 - (red + blue) / 4, 128 + (red - blue) / 2)
    with closing(VideoSource(write_uniform_clip(tmp_path / "a.mp4", planes, 8, 1 + is_full_range))) as source:
        (frame,) = source.read_frames()
        with closing(VideoWriter(tmp_path / "out.mp4", 30, source.color_tags)) as writer:
            writer.write(frame.buffer, 0)
    assert np.abs(frame.image - bgr).max() <= 2
    assert np.abs(decode_video(tmp_path / "out.mp4")[0][1] - bgr).max() <= 5


def test_unsupported_color_matrix_is_named(tmp_path):
    (frame,) = read_frames(write_uniform_clip(tmp_path / "a.mp4", (100, 128, 128), 14, 1))
    assert frame.tracking_image[0, 0] == 100
    with pytest.raises(SourceError, match="color matrix 14"):
        _ = frame.image


@pytest.mark.parametrize(("flip", "axis"), [("horizontal", 1), ("vertical", 0)])
def test_display_matrix_in_the_bitstream_applies_to_its_whole_segment(tmp_path, flip, axis):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    upright_path = write_clip(tmp_path / "upright.ts", [image] * 10)
    with av.open(upright_path) as upright, av.open(tmp_path / "flipped.ts", "w") as flipped:
        stream = flipped.add_stream_from_template(upright.streams.video[0])
        description = f"h264_metadata=display_orientation=insert:flip={flip}"
        bitstream_filter = BitStreamFilterContext(description, upright.streams.video[0])
        for packet in upright.demux():
            for filtered_packet in bitstream_filter.filter(packet if packet.size else None):
                filtered_packet.stream = stream
                flipped.mux(filtered_packet)
    parts = [upright_path, tmp_path / "flipped.ts", upright_path]
    (tmp_path / "a.ts").write_bytes(b"".join(path.read_bytes() for path in parts))
    expected_images = [image] * 10 + [np.flip(image, axis)] * 10 + [image] * 10
    for frame, expected in zip(read_frames(tmp_path / "a.ts"), expected_images, strict=True):
        assert np.abs(frame.image.astype(int) - expected).mean() < 3, frame.index


@pytest.mark.parametrize("format_name", ["ico", "tiff", "avif"])
def test_multi_image_container_is_rejected(tmp_path, format_name):
    path = tmp_path / "a.bin"
    images = [Image.fromarray(image).resize((64, 64)) for image in IMAGES[:2]]
    if format_name == "avif":  # like tiles, the color and alpha planes are separate image items
        images[0].putalpha(100)
    images[0].save(path, format_name, **({"save_all": True, "append_images": images} if format_name == "tiff" else {}))
    with pytest.raises(SourceError, match="tiled or multi-image"):
        VideoSource(path)


def test_animated_avif_yields_its_animation_instead_of_its_still_image(tmp_path):
    first, *others = map(Image.fromarray, IMAGES[:3])
    first.save(tmp_path / "a.bin", "avif", save_all=True, append_images=others, duration=100)
    assert [frame.time_s for frame in read_frames(tmp_path / "a.bin")] == pytest.approx([0, 0.1, 0.2])
