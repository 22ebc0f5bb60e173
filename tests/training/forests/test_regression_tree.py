import numpy as np

from mvface.training.forests.regression_tree import grow_tree


def test_grow_tree_splits_on_informative_feature():
    rng = np.random.default_rng(0)
    values = rng.integers(-16, 17, (6, 4000), np.int8)
    displacements = np.float32(np.c_[np.where(values[2] > 3, 4, -4), np.zeros(4000)])
    splits, leaves = grow_tree(values, displacements, 1, False, rng)
    assert splits.tolist() == [[2, 3]]
    assert leaves.tolist() == [[-32, 0, 127], [32, 0, 127]]


def test_baseline_tree_minimizes_entropy_and_has_unit_votes():
    rng = np.random.default_rng(0)
    values = rng.choice([-4, 4], (2, 4000)).astype(np.int8)
    # Feature 0 explains more variance, but feature 1 leaves none along y.
    displacements = np.float32(np.c_[0.75 * values[0] + rng.normal(0, 4, 4000), 0.5 * values[1]])
    variance_splits, _ = grow_tree(values, displacements, 1, False, rng)
    entropy_splits, leaves = grow_tree(values, displacements, 1, True, rng)
    assert (variance_splits[0, 0], entropy_splits[0, 0]) == (0, 1)
    assert leaves[:, 2].tolist() == [127, 127]
