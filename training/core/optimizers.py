"""The assignment of parameters to Muon and Adam, and the learning rate schedule."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn

from mvface.training.core.muon import Muon

_WARM_UP_STEPS = 40
_WEIGHT_DECAY = 0.05
_PRETRAINED_LR_SCALE = 0.06


class OptimizerConfig(NamedTuple):
    """How a network is optimized.

    Attributes:
        optimizers: Together they cover the network's parameters.
        lr_schedule: Maps (step, step count) to a learning rate multiplier.
        is_capturable: Whether the optimizers and the loss meet the requirements of `CudaGraphStep`.
    """

    optimizers: list[torch.optim.Optimizer]
    lr_schedule: Callable[[int, int], float]
    is_capturable: bool = False


class MuonNetwork(nn.Module, ABC):
    """A network that `create_muon_optimizers` can train."""

    @abstractmethod
    def get_adam_parameters(self) -> list[nn.Parameter]:
        """Return the parameters of the output layers, which Muon does not suit."""

    def get_pretrained_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that Adam fine-tunes at a reduced learning rate."""
        return []


def create_muon_optimizers(network: MuonNetwork) -> OptimizerConfig:
    """Use Adam for the vectors and the declared parameters of `network`, and Muon for its other matrices."""
    declared_parameters = set(network.get_adam_parameters())
    pretrained_parameters = network.get_pretrained_parameters()
    muon_parameters, adam_parameters = [], []
    for parameter in network.parameters():
        if any(parameter is pretrained for pretrained in pretrained_parameters):
            continue
        if parameter.ndim > 1 and parameter not in declared_parameters:
            muon_parameters.append(parameter)
        else:
            adam_parameters.append(parameter)
    adam = torch.optim.Adam(adam_parameters, betas=(0.9, 0.98), fused=True)
    if pretrained_parameters:
        adam.add_param_group({"params": pretrained_parameters, "lr_scale": _PRETRAINED_LR_SCALE})
    return OptimizerConfig([Muon(muon_parameters, _WEIGHT_DECAY), adam], compute_lr_multiplier, is_capturable=True)


def compute_lr_multiplier(step: int, step_count: int) -> float:
    """Linear warm-up, a plateau, then linear decay over the last 80% of the steps."""
    return min((step + 1) / _WARM_UP_STEPS, 1, 1.25 * (1 - step / step_count))
