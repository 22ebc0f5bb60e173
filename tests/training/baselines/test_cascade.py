import pytest
import torch

from mvface.training.baselines.cascade import compute_mahalanobis_loss, create_smr_optimizer


def test_smr_learning_rate_decays_every_5000_steps():
    lr_schedule = create_smr_optimizer(torch.nn.Linear(1, 1)).lr_schedule
    assert [lr_schedule(step, 0) for step in (4999, 5000, 10_000)] == pytest.approx([1, 0.9, 0.81])


@pytest.mark.parametrize("residual", [[2.0, 0], [0, 0.1]])
def test_mahalanobis_loss_is_one_at_one_standard_deviation(residual):
    precision = torch.linalg.inv(torch.diag(torch.tensor([4.0, 0.01])))
    assert compute_mahalanobis_loss(torch.tensor([residual]), precision) == pytest.approx(1)
