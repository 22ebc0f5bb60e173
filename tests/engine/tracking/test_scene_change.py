import numpy as np
import pytest
from support import shift_image

from mvface.tracking.scene_change import SceneChangeDetector


def list_changes(images, follows_cut=False):
    """Return the indices of the abrupt changes, after two frames of the first image have set the reference."""
    detector = SceneChangeDetector()
    flags = [detector.detect_abrupt_change(image, follows_cut) for image in [images[0]] * 2 + images]
    return np.flatnonzero(flags[2:]).tolist()


def make_noise(seed, max_level=255):
    return np.random.default_rng(seed).integers(0, max_level, (480, 640), np.uint8, endpoint=True)


def test_cut_is_abrupt_but_head_motion_is_not(demo_images):
    assert list_changes(demo_images[:60] + [demo_images[60][::-1]] * 2) == [60]


def test_exposure_change_and_noise_in_the_dark_are_not_abrupt(portrait):
    assert list_changes([portrait, portrait // 2, portrait]) == []
    assert list_changes([make_noise(seed, 6) for seed in range(10)]) == []


def test_only_the_start_of_a_fast_pan_is_abrupt():
    assert list_changes([shift_image(make_noise(0), 9 * index) for index in range(10)]) == [1]


def test_every_slide_is_abrupt_after_a_cut():
    assert list_changes([make_noise(seed) for seed in range(5)], follows_cut=True) == [1, 2, 3, 4]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (31, 3, 3)])
def test_any_frame_size_is_accepted(shape):
    assert list_changes([np.zeros(shape, np.uint8)] * 2) == []
