import shutil

import cv2
import numpy as np
import pytest
from support import COMMAND, write_clip


@pytest.fixture
def write_tiny_clip(tmp_path):
    """Return a function that writes two black frames to a path under `tmp_path`."""

    def write_tiny_clip(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return write_clip(tmp_path / name, [np.zeros((32, 32, 3), np.uint8)] * 2)

    return write_tiny_clip


@pytest.fixture
def batch_command(tmp_path, demo_images):
    """Tracks in/a.mp4 to in/d.mp4, of 240 frames each, into out/."""
    (tmp_path / "in").mkdir()
    images = [cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA) for image in demo_images]
    clip = write_clip(tmp_path / "in/a.mp4", images)
    for stem in "bcd":
        shutil.copyfile(clip, clip.with_stem(stem))
    return [*COMMAND, "track", tmp_path / "in", "--out-dir", tmp_path / "out"]
