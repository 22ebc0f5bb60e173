import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.sources.devices.camera_mode import parse_camera_mode


@given(st.integers(1, 9999), st.integers(1, 9999), st.integers(1, 24_000).map(lambda value: value / 100))
def test_each_part_is_parsed_and_an_omitted_one_has_its_default(width_px, height_px, rate_hz):
    assert parse_camera_mode(f"{width_px}x{height_px}@{rate_hz}") == (width_px, height_px, rate_hz)
    assert parse_camera_mode(f"{width_px}X{height_px}") == (width_px, height_px, 30)
    assert parse_camera_mode(f"@{rate_hz}") == (1280, 720, rate_hz)


@pytest.mark.parametrize("text", ["", "720p", "640", "640x", "0x480", "640x480@", "640x480@0", "@nan", "@1001"])
def test_invalid_mode_is_rejected(text):
    with pytest.raises(ValueError, match="WIDTHxHEIGHT@FPS"):
        parse_camera_mode(text)
