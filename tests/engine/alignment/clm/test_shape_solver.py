import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SEEDS, make_random_params

from mvface.alignment.clm.shape_solver import clamp_mahalanobis_distance, compute_jacobian, solve_update


@given(SEEDS)
def test_solve_update_ignores_offsets_along_zero_precision_direction(models, seed):
    rng = np.random.default_rng(seed)
    jacobian = compute_jacobian(models.shape.mean, models.shape.modes, 10, np.arange(68))
    expected = rng.normal(0, 0.05, len(jacobian))
    angles = rng.uniform(0, np.pi, 68)
    cos, sin = np.cos(angles), np.sin(angles)
    offsets = np.tensordot(expected, jacobian, 1).T + rng.normal(0, 0.1, (68, 1)) * np.c_[-sin, cos]
    precisions = np.c_[cos * cos, cos * sin, sin * sin].astype(np.float32)
    update = solve_update(jacobian, np.ascontiguousarray(offsets, np.float32), precisions, np.zeros(len(jacobian)))
    assert update == pytest.approx(expected, abs=1e-4)


@given(SEEDS, st.floats(1, 60))
def test_mahalanobis_distance_is_clamped_to_limit(models, seed, limit):
    rng = np.random.default_rng(seed)
    params, mode_std = make_random_params(models.shape, rng), models.shape.mode_std
    update = np.r_[1, 2, 3, 4, rng.normal(0, mode_std[:12])].astype(np.float32)

    def compute_distance():
        return np.sum(((params[4:16] + update[4:]) / mode_std[:12]) ** 2)

    expected = min(compute_distance(), limit)
    clamp_mahalanobis_distance(params, update, mode_std, limit)
    assert compute_distance() == pytest.approx(expected, rel=1e-3)
    assert update[:4].tolist() == [1, 2, 3, 4]
