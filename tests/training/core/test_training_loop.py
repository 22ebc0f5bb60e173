import numpy as np
import pytest
import torch
from rich.progress import Progress
from torch import nn

from mvface.training.core.optimizers import MuonNetwork, create_muon_optimizers
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import train_network


class LinearNetwork(MuonNetwork):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def get_adam_parameters(self):
        return []


def train_linear_network(checkpoint_path, interrupted_epoch=None):
    """Return the trained weights, and the number of epochs that this call started."""
    torch.manual_seed(0)
    network = LinearNetwork()
    started_epoch_count = 0

    def generate_batches(epoch):
        nonlocal started_epoch_count
        started_epoch_count += 1
        if started_epoch_count == interrupted_epoch:
            raise KeyboardInterrupt
        rng = np.random.default_rng(epoch)
        for _ in range(5):
            yield [torch.from_numpy(rng.random((8, 4), np.float32))]

    train_network(
        network,
        generate_batches,
        lambda inputs: network.layer(inputs).square().mean(),
        create_optimizers=create_muon_optimizers,
        run=RunContext(checkpoint_path.parent, 0, "", "cpu", Progress(disable=True)),
        description="linear",
        seed_key="linear",
        checkpoint_path=checkpoint_path,
        epoch_count=4,
        steps_per_epoch=5,
        learning_rate=0.1,
    )
    return network.layer.weight, started_epoch_count


def test_train_network_resumes_to_identical_weights(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_linear_network(tmp_path / "interrupted.pt", interrupted_epoch=3)
    resumed_weights, resumed_epoch_count = train_linear_network(tmp_path / "interrupted.pt")
    expected_weights, _ = train_linear_network(tmp_path / "uninterrupted.pt")
    assert resumed_epoch_count == 2
    assert torch.equal(resumed_weights, expected_weights)
