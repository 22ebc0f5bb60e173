import pytest
import torch

from mvface.training.core.muon import orthogonalize_matrices
from mvface.training.core.optimizers import create_muon_optimizers


@pytest.mark.parametrize("shape", [(8, 30), (30, 8), (3, 20, 6)])
def test_orthogonalize_matrices_brings_singular_values_near_one(shape):
    torch.manual_seed(0)
    singular_values = torch.linalg.svdvals(orthogonalize_matrices(50 * torch.randn(shape)))
    assert singular_values.min() > 0.6
    assert singular_values.max() < 1.25


def test_create_muon_optimizers_assigns_vectors_and_declared_parameters_to_adam(stage_network):
    names = {parameter: name for name, parameter in stage_network.named_parameters()}
    muon_names, adam_names = (
        {names[parameter] for parameter in optimizer.param_groups[0]["params"]}
        for optimizer in create_muon_optimizers(stage_network).optimizers
    )
    assert muon_names == {
        "filters.weight",
        "patch_layer.weight",
        "landmark_weights",
        "hidden_layer.0.weight",
        "residual_layer.0.weight",
    }
    assert adam_names == set(names.values()) - muon_names
