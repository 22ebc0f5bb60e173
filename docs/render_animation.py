"""Renders the README's animation: the demo clip with the overlay.

Usage: uv run python docs/render_animation.py
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import mvface

_OUTPUT_PATH = Path(__file__).with_name("demo.webp")
_CROP_MARGIN_PX = 50  # around the face's path; it includes the labels
_FRAME_STEP = 3
_MAX_BYTE_COUNT = 500_000


def render_frames() -> tuple[list[Image.Image], float]:
    """Return the annotated frames, cropped to the face's path, and the interval between them in seconds."""
    results = [result for result in mvface.track("demo") if result.index % _FRAME_STEP == 0]
    points = np.concatenate([face.landmarks for result in results for face in result.faces])
    left, top = np.maximum(points.min(axis=0) - _CROP_MARGIN_PX, 0).astype(int)
    right, bottom = (points.max(axis=0) + _CROP_MARGIN_PX).astype(int)
    images = [mvface.draw(result.image, result.faces)[top:bottom, left:right, ::-1] for result in results]
    return list(map(Image.fromarray, images)), results[1].time_s - results[0].time_s


def encode_animation(frames: list[Image.Image], interval_s: float) -> bytes:
    """Return `frames` as a looping WebP animation, at the highest quality that fits the size limit."""
    duration_ms = round(1000 * interval_s)
    for quality in range(60, 0, -10):
        file = io.BytesIO()
        frames[0].save(file, "WEBP", append_images=frames[1:], duration=duration_ms, quality=quality, method=4)
        if len(content := file.getvalue()) <= _MAX_BYTE_COUNT:
            print(f"{len(frames)} frames, quality {quality}, {len(content) / 1000:.0f} kB")
            return content
    sys.exit(f"the animation exceeds {_MAX_BYTE_COUNT} bytes at every quality; increase _FRAME_STEP")


if __name__ == "__main__":
    _OUTPUT_PATH.write_bytes(encode_animation(*render_frames()))
