import numpy as np
import pytest

import mvface
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.protocols.synthetic_motion import evaluate_synthetic_videos, sample_trajectory


class FrozenTracker:
    """Returns its first fit in every frame."""

    def __init__(self):
        self.faces = []

    def update(self, image, _time_s):
        self.faces = self.faces or mvface.fit(image)
        return self.faces


def test_trajectory_is_static_for_one_second_and_then_reaches_its_limits():
    trajectory = sample_trajectory(np.random.default_rng(0))
    assert trajectory.shape == (60, 3)
    assert not trajectory[:30].any()
    shifts, rolls_deg, scale_changes = trajectory.T
    assert np.abs(np.diff(shifts)).max() == pytest.approx(0.08)
    assert np.abs(rolls_deg).max() == pytest.approx(15)
    assert np.abs(scale_changes).max() == pytest.approx(0.15)


def test_motion_protocol_counts_lag_as_error(landmark_directory):
    faces = EvaluationData(landmark_directory).landmark_sets["all"]
    frozen_jitter, _, frozen_failures = evaluate_synthetic_videos(faces, FrozenTracker)
    jitter, _, failures = evaluate_synthetic_videos(faces, mvface.Tracker)
    assert frozen_jitter.value < 1e-3 < jitter.value
    assert failures.value == 0
    assert frozen_failures.value > 70
