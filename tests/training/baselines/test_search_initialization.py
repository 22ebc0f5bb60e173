import numpy as np
import pytest

from mvface.geometry.landmarks import EYES
from mvface.training.evaluation.protocols.clm_search import sample_eye_aligned_params


def test_search_initialization_has_papers_perturbation_ranges_in_profile(models):
    frontal = 200 * models.shape.mean + (300, 300)
    profile_3d = np.c_[np.full(68, 300), frontal[:, 1], frontal[:, 0]]
    rng = np.random.default_rng(0)
    params = np.array([sample_eye_aligned_params(models.shape, profile_3d, rng) for _ in range(200)])
    scale_rotations = params[:, 0] + 1j * params[:, 1]
    eye_midpoints = np.array([models.shape.get_image_points(row)[EYES].mean(axis=0) for row in params])
    assert np.abs(eye_midpoints - profile_3d[EYES, :2].mean(axis=0)).max() == pytest.approx(10, rel=0.03)
    assert np.abs(abs(scale_rotations) / 200 - 1).max() == pytest.approx(0.2, rel=0.03)
    assert np.abs(np.angle(scale_rotations, deg=True)).max() == pytest.approx(10, rel=0.03)
