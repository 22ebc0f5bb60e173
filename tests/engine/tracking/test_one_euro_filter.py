import numpy as np
import pytest
from support import track_images

from mvface import Pose, Position
from mvface.tracking.one_euro_filter import LandmarkFilter, PoseFilter


def test_smoothing_reduces_jitter_of_static_face(portrait):
    rng = np.random.default_rng(0)
    images = [(portrait + rng.normal(0, 6, portrait.shape)).clip(0, 255).astype(np.uint8) for _ in range(20)]
    raw, smoothed = (np.array([face.landmarks for (face,) in track_images(images, smoothing=s)]) for s in (0, 1))
    assert np.array_equal(raw, [face.raw_landmarks for (face,) in track_images(images)])
    assert np.abs(np.diff(smoothed[8:], axis=0)).mean() < 0.6 * np.abs(np.diff(raw[8:], axis=0)).mean()


@pytest.mark.parametrize("rate_hz", [10, 30, 60])
def test_lag_on_moving_point_is_small_at_any_frame_rate(rate_hz):
    landmark_filter = LandmarkFilter(np.zeros((1, 2), np.float32))
    for index in range(1, rate_hz + 1):
        point = landmark_filter.filter_points(np.float32([(100 * index / rate_hz, 0)]), 1 / rate_hz, 100.0, 1.0)
    assert 99.5 < point[0, 0] <= 100


def test_smoothing_strength_applies_to_pose_and_position(portrait):
    rng = np.random.default_rng(0)
    images = [(portrait + rng.normal(0, 6, portrait.shape)).clip(0, 255).astype(np.uint8) for _ in range(20)]
    jitters = []
    for strength in (0, 1, 10):
        faces = [face for (face,) in track_images(images, smoothing=strength)]
        jitters.append(np.abs(np.diff([(*face.pose, *face.position_mm) for face in faces[8:]], axis=0)).mean(axis=0))
        raw_values = [(*face.raw_pose, *face.raw_position_mm) for face in faces[8:]]
        assert np.array_equal(np.abs(np.diff(raw_values, axis=0)).mean(axis=0), jitters[0])
    assert (jitters[1] < 0.6 * jitters[0]).all() and (jitters[2] / jitters[1]).mean() < 0.8


def test_pose_filter_follows_fast_rotation_across_180_degrees():
    position = Position(0.0, 0.0, 600.0)
    pose_filter = PoseFilter(Pose(0.0, 0.0, 120.0), position)
    for index in range(1, 31):
        expected = Pose(0.0, 2.0 * index, (300.0 + 4 * index) % 360 - 180)
        pose, _ = pose_filter.filter_pose(expected, position, 1 / 30, 1.0)
        assert (np.subtract(pose, expected) + 180) % 360 - 180 == pytest.approx((0, 0, 0), abs=1.2)
