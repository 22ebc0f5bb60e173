"""Timestamps, aspect ratio, bit depth and HDR, as the decoder reports them for each frame."""

from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from support import compute_mean_distance, write_clip

import mvface
from mvface.sources.config import SourceConfig
from mvface.sources.factory import open_source
from mvface.sources.time_range import TimeRange

BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
PQ, HLG = 16, 18


def read_frames(path, *times_s):
    with closing(open_source(path, SourceConfig(time_range=TimeRange(*times_s)))) as source:
        return list(source.read_frames())


def use_b_frames(_, stream):
    stream.codec_context.options |= {"bf": "3", "g": "15"}


@pytest.mark.parametrize("skipped_indices", [(), (20, 21, 40)], ids=["constant rate", "skipped frames"])
@pytest.mark.parametrize(("name", "codec"), [("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.asf", "libx264")])
def test_b_frames_without_stored_pts_have_their_presentation_times(tmp_path, name, codec, skipped_indices):
    indices = [index for index in range(60) if index not in skipped_indices]
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 30, width=64, height=64)
        use_b_frames(container, stream)
        for index in indices:
            frame = av.VideoFrame.from_ndarray(np.uint8(np.indices((64, 64, 3))[0] < index) * 255, "bgr24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames = read_frames(tmp_path / name)
    assert [int((frame.image[:, 0, 0] > 128).sum()) for frame in frames] == indices
    # AVI stores a gap in decoding order, so it is exact only if no frame is reordered across it.
    errors_s = np.abs([frame.time_s for frame in frames] - np.array(indices) / 30)
    assert (errors_s > 0.001).sum() <= 2 * len(skipped_indices) and errors_s[-1] < 0.001
    for start_s in (0.2, 0.5, 0.95, 1.9):
        expected = [(f.index, f.time_s, f.image.mean()) for f in frames if f.time_s >= start_s - 0.0005]
        assert [(f.index, f.time_s, f.image.mean()) for f in read_frames(tmp_path / name, start_s)] == expected


def test_audio_of_an_avi_with_b_frames_starts_with_its_first_frame(tmp_path):
    path = write_clip(
        tmp_path / "a.avi", [np.zeros((48, 64, 3), np.uint8)] * 30, prepare=use_b_frames, audio_codec="mp3"
    )
    with closing(open_source(path)) as source:
        next(source.read_frames())
    assert source.audio_track.origin_s == 0


def write_stretched_clip(path, image, aspect_ratio):
    def set_aspect_ratio(_, stream):
        stream.codec_context.sample_aspect_ratio = aspect_ratio

    return write_clip(
        path, [cv2.resize(image, (480, 480), interpolation=cv2.INTER_AREA)] * 10, prepare=set_aspect_ratio
    )


def test_aspect_ratio_changes_at_its_frame(tmp_path, portrait):
    parts = [(portrait[:, 80:560], Fraction(1)), (portrait, Fraction(4, 3)), (portrait[:, 80:560], Fraction(1))]
    content = b"".join(write_stretched_clip(tmp_path / "part.ts", *part).read_bytes() for part in parts)
    (tmp_path / "a.ts").write_bytes(content)
    assert [frame.size_px[0] for frame in read_frames(tmp_path / "a.ts")] == [480] * 10 + [640] * 10 + [480] * 10
    (expected,) = mvface.fit(portrait)
    (face,) = list(mvface.track(tmp_path / "a.ts"))[19].faces
    assert face.position_mm.z == pytest.approx(expected.position_mm.z, rel=0.02)


def test_aspect_ratio_of_the_container_overrides_the_bitstream(tmp_path, portrait):
    path = write_stretched_clip(tmp_path / "a.mp4", portrait, Fraction(4, 3))
    box = b"pasp" + np.array([4, 3], ">u4").tobytes()
    path.write_bytes(path.read_bytes().replace(box, b"pasp" + np.array([2, 1], ">u4").tobytes()))
    with av.open(path) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2
    assert {frame.size_px for frame in read_frames(path)} == {(960, 480)}


def write_lossless_clip(path, frames, **attributes):
    with av.open(path, "w") as container:
        first = frames[0]
        stream = container.add_stream("ffv1", 30, width=first.width, height=first.height, pix_fmt=first.format.name)
        for name, value in attributes.items():
            setattr(stream.codec_context, name, value)
        container.mux([packet for frame in [*frames, None] for packet in stream.encode(frame)])
    return path


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_16_bit_video_is_scaled_by_the_depth_in_use(tmp_path, portrait, bit_depth):
    images = [portrait[..., 1], portrait[..., 1] // 8]  # the dark frame must stay dark
    frames = [av.VideoFrame.from_ndarray(image.astype(np.uint16) << bit_depth - 8, "gray16le") for image in images]
    results = list(mvface.track(write_lossless_clip(tmp_path / "a.mkv", frames)))
    assert len(results[0].faces) == 1
    for result, image in zip(results, images, strict=True):
        assert np.abs(result.image[..., 1].astype(int) - image).max() <= 1


def encode_hdr_signal(nits, transfer):
    """The inverse EOTFs of ITU-R BT.2100, for HLG on a display of 1000 cd/m²."""
    if transfer == PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    luminance = np.maximum(nits @ (0.2627, 0.6780, 0.0593), 1e-6)[..., None] / 1000
    scene = nits / 1000 * luminance ** (-0.2 / 1.2)
    return np.where(
        scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    )


def write_hdr_clip(path, nits, transfer):
    signal = encode_hdr_signal(nits @ BT709_TO_BT2020.T, transfer)
    frame = av.VideoFrame.from_ndarray(np.uint16(signal.clip(0, 1) * 65535), "rgb48le")
    frame = av.video.reformatter.VideoReformatter().reformat(
        frame, format="yuv420p10le", dst_colorspace="bt2020", dst_color_range=1
    )
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": transfer}
    return write_lossless_clip(path, [frame], **tags)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_video_is_tone_mapped_to_its_sdr_original(tmp_path, portrait, transfer):
    path = write_hdr_clip(tmp_path / "a.mkv", 203 * (portrait[..., ::-1] / 255) ** 2.4, transfer)
    (result,), (expected,) = mvface.track(path), mvface.fit(portrait)
    errors = np.abs(result.image.astype(int) - portrait)
    assert errors[portrait.max(axis=2) < 190].mean() < 3.5 and errors.mean() < 6
    assert compute_mean_distance(result.faces[0].landmarks, expected.landmarks) < 0.5
    assert result.faces[0].gaze == pytest.approx(expected.gaze, abs=1.5)
    with closing(open_source(path)) as source:
        assert next(source.read_frames()) and source.color_tags == (1, 1, 1)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_highlights_are_compressed_and_not_clipped(tmp_path, transfer):
    nits = np.repeat([100.0, 203, 400, 1000], 16)[None, :, None] * np.ones((16, 1, 3))
    (frame,) = read_frames(write_hdr_clip(tmp_path / "a.mkv", nits, transfer))
    assert (np.diff(frame.image[8, 8::16, 1].astype(int)) > 4).all()
