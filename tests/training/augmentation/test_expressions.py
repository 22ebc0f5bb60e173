import numpy as np
import pytest

from mvface.geometry.landmarks import LOWER_INNER_LIP, UPPER_INNER_LIP
from mvface.training.augmentation.drawing import compute_interocular_distance
from mvface.training.augmentation.expressions import compute_jaw_displacements, sample_expression


@pytest.fixture
def points(models):
    return np.c_[models.shape.mean, np.zeros(68)]


def sample_expressions(points, can_move_eyes=True, can_move_mouth=True):
    rng = np.random.default_rng(0)
    return [sample_expression(points, np.eye(3), can_move_eyes, can_move_mouth, rng) for _ in range(500)]


def compute_relative_gap(points):
    return (points[LOWER_INNER_LIP, 1] - points[UPPER_INNER_LIP, 1]) / compute_interocular_distance(points)


def test_covered_parts_do_not_move(points):
    assert all(expression.displacements is None for expression in sample_expressions(points, False, False))


def test_winks_outnumber_blinks(points):
    closed_counts = [expression.eye_closures.count(1) for expression in sample_expressions(points)]
    assert closed_counts.count(1) > closed_counts.count(2) > 0


def test_only_an_open_mouth_keeps_its_cavity(points):
    assert not any(expression.keeps_cavity for expression in sample_expressions(points))
    points += compute_jaw_displacements(np.array([0, 0.15, 0]))
    stretched = [points + item.displacements for item in sample_expressions(points) if item.keeps_cavity]
    assert stretched and all(compute_relative_gap(points) < compute_relative_gap(shape) < 0.86 for shape in stretched)
