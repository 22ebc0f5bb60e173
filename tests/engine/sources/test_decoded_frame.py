import av
import cv2
import numpy as np
import pytest

from mvface.sources.decoded_frame import DecodedFrame, Orientation


@pytest.mark.parametrize("size_px", [(301, 203), (300, 202)])
@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize("quarter_turns", [0, 1, 2, -1])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj422p"])
def test_scale_to_bgra_matches_the_resized_upright_image(portrait, pixel_format, quarter_turns, is_flipped, size_px):
    frame = av.VideoFrame.from_ndarray(portrait, format="bgr24").reformat(format=pixel_format)
    decoded = DecodedFrame(frame, frame.width, Orientation(is_flipped, quarter_turns))
    expected = cv2.resize(decoded.bgr, size_px, interpolation=cv2.INTER_AREA)
    scaled = decoded.scale_to_bgra(size_px)
    assert np.abs(scaled[..., :3].astype(int) - expected).mean() < 3
    assert (scaled[..., 3] == 255).all()


@pytest.mark.parametrize("color_range", [1, 2])
@pytest.mark.parametrize("color_matrix", [1, 2, 5, 9])
def test_scale_to_bgra_applies_the_color_tags(color_matrix, color_range):
    frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), (40, 180, 90), np.uint8), format="bgr24")
    frame = frame.reformat(format="yuv420p")
    frame.colorspace, frame.color_range = color_matrix, color_range
    decoded = DecodedFrame(frame, frame.width, Orientation())
    assert np.abs(decoded.scale_to_bgra((32, 32))[0, 0, :3].astype(int) - decoded.bgr[0, 0]).max() <= 2
