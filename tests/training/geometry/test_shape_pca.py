import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.geometry.landmarks import UPPER_EYELIDS
from mvface.geometry.shape_model import to_image_frame
from mvface.training.geometry.shape_pca import build_baseline_shape_model, build_shape_model


@given(st.integers(0, 2**32 - 1))
def test_build_shape_model_recovers_mode_under_any_similarity(models, seed):
    rng = np.random.default_rng(seed)
    mean, mode = models.shape.mean, models.shape.modes[0]
    similarities = np.c_[rng.uniform(50, 200, 30), rng.normal(0, 20, (30, 3))]
    shapes = [to_image_frame(params, mean + 0.2 * rng.normal() * mode.reshape(-1, 2)) for params in similarities]
    model = build_shape_model(shapes, 10)
    assert abs(model.modes[0] @ mode) > 0.99
    assert model.mode_std[1] < 0.1 * model.mode_std[0]


@pytest.mark.parametrize("eyelid", [UPPER_EYELIDS[:2], UPPER_EYELIDS[2:]])
def test_shipped_shape_model_represents_wink_exactly(models, eyelid):
    points = 100 * models.shape.mean
    points[eyelid, 1] += 5
    assert models.shape.get_image_points(models.shape.project_points(points)) == pytest.approx(points, abs=0.02)


def test_baseline_shape_model_retains_variance_fraction_and_any_shape_at_full_variance(models):
    rng = np.random.default_rng(0)
    params = np.float32(np.c_[np.zeros((300, 4)), rng.normal(0, models.shape.mode_std, (300, 80))])
    shapes = [100 * models.shape.get_model_points(row) for row in params]
    full_model = build_baseline_shape_model(shapes, 1.0, 1)
    truncated_model = build_baseline_shape_model(shapes, 0.975, 1)
    fractions = np.cumsum(truncated_model.mode_std**2) / np.sum(full_model.mode_std**2)
    assert fractions[-2] < 0.975 <= fractions[-1]
    noisy_shape = shapes[0] + rng.normal(0, 3, (68, 2))
    assert full_model.get_image_points(full_model.project_points(noisy_shape)) == pytest.approx(noisy_shape, abs=0.01)
