"""A camera's resolution and frame rate. This module has no heavy imports, because the command line reads it."""

import re
from typing import NamedTuple

_MAX_RATE_HZ = 1000
_MODE_PATTERN = re.compile(r"(?:(?P<width>\d{1,5})x(?P<height>\d{1,5}))?(?:@(?P<rate>\d+(?:\.\d+)?))?", re.ASCII)


class CameraMode(NamedTuple):
    """The resolution and frame rate to request from a camera."""

    width_px: int = 1280
    height_px: int = 720
    rate_hz: float = 30.0


def parse_camera_mode(text: str) -> CameraMode:
    """Return the mode in `text`, which is WIDTHxHEIGHT@FPS. Either part may be omitted. Raises `ValueError`."""
    if text and (match := _MODE_PATTERN.fullmatch(text.lower())):
        default = CameraMode()
        width_px, height_px = int(match["width"] or default.width_px), int(match["height"] or default.height_px)
        rate_hz = float(match["rate"] or default.rate_hz)
        if width_px and height_px and 0 < rate_hz <= _MAX_RATE_HZ:
            return CameraMode(width_px, height_px, rate_hz)
    raise ValueError(f"expected WIDTHxHEIGHT@FPS, such as 640x480@60, 1920x1080 or @15, got {text!r}")
