import numpy as np
import pytest
import torch

from mvface.training.baselines.networks import HogRegressor, SmrNetwork


def test_smr_network_has_papers_layer_shapes():
    shapes = [tuple(parameter.shape) for parameter in SmrNetwork(np.ones(31)).parameters() if parameter.ndim > 1]
    assert shapes == [(68, 1, 3, 3), (32, 68, 3, 3), (32, 32, 3, 3), (31, 32 * 25 * 25)]


@pytest.mark.parametrize(("gradient_x", "gradient_y"), [(1, 0), (0, -2), (1, 1)])
def test_hog_of_constant_gradient_fills_one_bin_per_cell(gradient_x, gradient_y):
    rows, columns = np.indices(HogRegressor.layout) - 17
    patch = torch.tensor(128 + gradient_x * columns + gradient_y * rows, dtype=torch.uint8)
    histograms = HogRegressor(1).compute_features(patch.reshape(1, 1, -1).expand(68, 1, -1)).reshape(8, 9, 68)
    assert sorted(histograms.mean(dim=(1, 2)).tolist()) == pytest.approx([0] * 7 + [1 / 3], abs=1e-5)
