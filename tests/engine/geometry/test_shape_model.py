import numpy as np
import pytest
from hypothesis import given
from support import SEEDS, make_random_params

from mvface.geometry.landmarks import MIRROR_INDICES, compute_bounding_box, get_center_and_size, mirror_points
from mvface.geometry.shape_model import ShapeModel, compose_params, to_image_frame
from mvface.training.geometry.transforms import compute_update, to_model_frame


@given(SEEDS)
def test_mirror_params_matches_mirror_points(models, seed):
    shape, params = models.shape, make_random_params(models.shape, np.random.default_rng(seed))
    expected = mirror_points(shape.get_image_points(params))
    assert shape.get_image_points(shape.mirror_params(params)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("pair_index", [0, 5])
@pytest.mark.parametrize(("gap", "expected_gap"), [(0, 0), (0.005, 0), (0.01, 0), (0.015, 0.01), (0.03, 0.03)])
def test_small_gap_closes_about_its_midpoint(models, pair_index, gap, expected_gap):
    (upper, lower), direction = models.shape.gap_pairs[pair_index], np.float32([0.6, 0.8])
    points = 2 * models.shape.mean  # every other gap is open
    points[lower] = points[upper] + gap * direction
    expected = points.copy()
    expected[[upper, lower]] += np.outer([1, -1], (gap - expected_gap) / 2 * direction)
    assert models.shape.close_small_gaps(points) == pytest.approx(expected, abs=1e-6)


def test_mean_shape_is_symmetric(models):
    assert np.array_equal(MIRROR_INDICES[MIRROR_INDICES], np.arange(68))
    assert models.shape.mean[MIRROR_INDICES] * (-1, 1) == pytest.approx(models.shape.mean, abs=0.01)


@given(SEEDS)
def test_projection_recovers_params(models, seed):
    shape = ShapeModel(models.shape.mean, models.shape.modes, models.shape.mode_std)  # joining a gap is not invertible
    params = make_random_params(shape, np.random.default_rng(seed))
    assert shape.project_points(shape.get_image_points(params)) == pytest.approx(params, abs=1e-3)


@given(SEEDS)
def test_compose_params_applies_update_in_model_frame(models, seed):
    shape, rng = models.shape, np.random.default_rng(seed)
    params, update = make_random_params(shape, rng), rng.normal(0, 0.1, 4).astype(np.float32)
    updated_points = to_image_frame(update + np.float32([1, 0, 0, 0]), shape.get_model_points(params))
    expected = to_image_frame(params, updated_points)
    assert shape.get_image_points(compose_params(params, update)) == pytest.approx(expected, abs=1e-2)


@given(SEEDS)
def test_compute_update_inverts_compose_params(models, seed):
    rng = np.random.default_rng(seed)
    params, target = make_random_params(models.shape, rng), make_random_params(models.shape, rng)
    assert compose_params(params, compute_update(params, target)) == pytest.approx(target, abs=1e-2)


@given(SEEDS)
def test_to_model_frame_inverts_to_image_frame_on_batches(models, seed):
    shape, rng = models.shape, np.random.default_rng(seed)
    batch = np.array([make_random_params(shape, rng) for _ in range(3)])
    image_points = np.array([shape.get_image_points(params) for params in batch])
    expected = np.array([shape.get_model_points(params) for params in batch])
    assert to_model_frame(batch, image_points) == pytest.approx(expected, abs=1e-4)


def test_initialize_from_box_fills_box(models):
    points = models.shape.get_image_points(models.shape.initialize_from_box((10, 20, 90, 140)))
    assert get_center_and_size(compute_bounding_box(points)) == pytest.approx((50, 80, 120), abs=1e-3)
