"""Real-world variants of an input give the same result as a plain one."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from support import (
    compute_mean_distance,
    write_clip,
)

import mvface


@pytest.fixture(scope="module")
def small_portrait(portrait):
    return cv2.resize(portrait, (320, 240), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def track_and_verify(small_portrait):
    expected = mvface.fit(small_portrait)[0].landmarks

    def track_and_verify(path, frame_count):
        results = list(mvface.track(path))
        assert [result.index for result in results] == list(range(frame_count)) and results[0].time_s == 0
        assert max(compute_mean_distance(result.faces[0].landmarks, expected) for result in results) < 1
        return results

    return track_and_verify


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a b é 100%d:x.MP4", "libx264", "yuv420p"),
        ("ten bit.mov", "libx264", "yuv420p10le"),
        ("gray.mkv", "ffv1", "gray"),
        ("sixteen bit.mkv", "ffv1", "gray16le"),
        ("alpha.mov", "png", "rgba"),
        ("a.webm", "libvpx", "yuv420p"),
        ("full range.avi", "mjpeg", "yuvj420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.gif", "gif", "gray"),
    ],
)
def test_container_and_pixel_format_do_not_change_landmarks(
    tmp_path, small_portrait, track_and_verify, name, codec, pix_fmt
):
    results = track_and_verify(write_clip(tmp_path / name, [small_portrait] * 4, codec=codec, pix_fmt=pix_fmt), 4)
    assert results[-1].time_s == pytest.approx(0.1, abs=0.011)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_display_matrix_is_applied(tmp_path, small_portrait, track_and_verify, quarter_turns, is_mirrored):
    def set_metadata(_, video):
        video.set_display_rotation(90 * quarter_turns, hflip=is_mirrored)

    images = [np.rot90(np.fliplr(small_portrait) if is_mirrored else small_portrait, -quarter_turns)]
    (result,) = track_and_verify(write_clip(tmp_path / "a.mp4", images, prepare=set_metadata), 1)
    assert np.abs(result.image.astype(int) - small_portrait).mean() < 6


def test_variable_frame_times_are_relative_to_the_first_frame(tmp_path, small_portrait, track_and_verify):
    results = track_and_verify(write_clip(tmp_path / "a.mkv", [small_portrait] * 4, [2.0, 2.04, 2.2, 2.25]), 4)
    assert [result.time_s for result in results] == pytest.approx([0, 0.04, 0.2, 0.25])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sample_aspect_ratio_is_applied(tmp_path, small_portrait, track_and_verify, name):
    def set_aspect_ratio(_, video):
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)

    track_and_verify(
        write_clip(
            tmp_path / name,
            [cv2.resize(small_portrait, (240, 240), interpolation=cv2.INTER_AREA)],
            prepare=set_aspect_ratio,
        ),
        1,
    )


def test_odd_frame_size_is_preserved(tmp_path, small_portrait, track_and_verify):
    (result,) = track_and_verify(write_clip(tmp_path / "a.mkv", [small_portrait[:-1, :-1]], codec="ffv1"), 1)
    assert result.image.shape == (239, 319, 3)


def test_concatenated_recordings_keep_one_size_and_timeline(tmp_path, portrait, small_portrait, track_and_verify):
    parts = [
        write_clip(tmp_path / "part.ts", [part_image] * 40).read_bytes() for part_image in (small_portrait, portrait)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    results = track_and_verify(tmp_path / "a.ts", 80)
    assert {result.faces[0].id for result in results} == {0} and results[-1].time_s == pytest.approx(79 / 30)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_non_utf8_metadata_is_tolerated(tmp_path, small_portrait, track_and_verify, name):
    def set_metadata(container, video):
        container.metadata["title"] = video.metadata["title"] = video.metadata["handler_name"] = "cafXXX"

    path = write_clip(tmp_path / name, [small_portrait], codec="mpeg4", prepare=set_metadata)
    assert b"cafXXX" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafXXX", b"caf\xe9\xff\xfe"))
    track_and_verify(path, 1)


def test_cover_art_stream_is_ignored(tmp_path, small_portrait, track_and_verify):
    with av.open(tmp_path / "a.mp4", "w") as container:
        cover = container.add_stream("mjpeg", 1, width=64, height=64, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        video = container.add_stream("libx264", 30, width=320, height=240)
        for stream, pixels in ((cover, small_portrait[:64, :64].copy()), (video, small_portrait)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")) + stream.encode())
    # The muxer puts cover art last, so move its box before the video track's.
    data = (tmp_path / "a.mp4").read_bytes()
    track_offset, tags_offset = (data.rindex(name) - 4 for name in (b"trak", b"udta"))
    (tmp_path / "a.mp4").write_bytes(data[:track_offset] + data[tags_offset:] + data[track_offset:tags_offset])
    with av.open(tmp_path / "a.mp4") as container:
        assert container.streams.video[0].codec_context.name == "mjpeg"
    track_and_verify(tmp_path / "a.mp4", 1)


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("suffix", [".JPG", ".png", ".webp"])
def test_exif_orientation_is_applied(tmp_path, small_portrait, track_and_verify, orientation, quarter_turns, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(small_portrait[..., ::-1], quarter_turns)).save(
        tmp_path / f"a{suffix}", exif=exif, quality=95
    )
    track_and_verify(tmp_path / f"a{suffix}", 1)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("conversion", [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA])
def test_16_bit_images_are_supported(tmp_path, small_portrait, track_and_verify, suffix, conversion):
    cv2.imwrite(tmp_path / f"a{suffix}", cv2.cvtColor(small_portrait, conversion).astype(np.uint16) * 257)
    track_and_verify(tmp_path / f"a{suffix}", 1)


def test_image_sequence_is_read_in_natural_order(tmp_path, small_portrait, track_and_verify):
    (tmp_path / "._f1.png").write_text("desktop metadata")
    for index, name in enumerate(["f1.png", "F2.PNG", "f10.bmp"]):
        cv2.imwrite(tmp_path / name, np.where(np.arange(240)[:, None, None] == 0, np.uint8(index), small_portrait))
    assert [result.image[0, 0, 0] for result in track_and_verify(tmp_path, 3)] == [0, 1, 2]
    assert [result.time_s for result in mvface.track(tmp_path, folder_rate_hz=10)] == [0, 0.1, 0.2]


def test_image_sequence_skips_corrupt_frames_and_keeps_indices(tmp_path):
    for index in range(20):
        cv2.imwrite(tmp_path / f"{index}.png", np.full((32, 32), index, np.uint8))
    for index in (5, 6):
        (tmp_path / f"{index}.png").write_text("not an image")
    received = []
    with pytest.raises(mvface.DamagedSourceError, match=r"5\.png"):
        received.extend((result.index, result.image[0, 0, 0]) for result in mvface.track(tmp_path))
    assert received == [(index, index) for index in range(20) if index not in (5, 6)]


@pytest.mark.parametrize(
    ("size_px", "face_px"),
    [((176, 144), 40), ((176, 144), 160), ((640, 480), 40), ((3840, 2160), 40), ((3840, 2160), 2400)],
)
def test_face_is_tracked_from_40_px_to_larger_than_the_frame(portrait, size_px, face_px):
    landmarks = mvface.fit(portrait)[0].landmarks
    scale = face_px / np.ptp(landmarks, axis=0).max()
    affine = np.c_[
        scale * np.eye(2), np.divide(size_px, 2) - scale * (landmarks.min(axis=0) + landmarks.max(axis=0)) / 2
    ]
    scaled_image = cv2.warpAffine(cv2.GaussianBlur(portrait, (0, 0), 0.3 / min(scale, 1)), affine, size_px)
    tracker = mvface.Tracker()
    for index in range(3):
        (face,) = tracker.update(scaled_image, index / 30)
        assert compute_mean_distance(face.landmarks, scale * landmarks + affine[:, 2]) < 0.03 * face_px


@pytest.mark.parametrize("size_px", [(20_000, 2), (10_000, 9000), (16_000, 16_000)])
def test_oversized_image_is_rejected_from_its_header(tmp_path, size_px):
    buffer = io.BytesIO()
    Image.new("1", (8, 8)).save(buffer, "bmp")
    data = buffer.getvalue()
    (tmp_path / "a.bmp").write_bytes(data[:18] + np.array(size_px, "<i4").tobytes() + data[26:])
    with pytest.raises(mvface.SourceError, match=r"a\.bmp.*exceeds the limit of 16384 px"):
        next(mvface.track(tmp_path / "a.bmp"))


@pytest.mark.parametrize("size_px", [b"W17000 H16", b"W12000 H12000"])
def test_oversized_video_is_rejected_from_its_header(tmp_path, size_px):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 " + size_px + b" F30:1 C420\nFRAME\n" + bytes(999))
    with pytest.raises(mvface.SourceError, match=r"a\.y4m.*exceeds the limit"):
        next(mvface.track(tmp_path / "a.y4m"))
