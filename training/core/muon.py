"""Muon: momentum with orthogonalized updates, which reaches a given loss on far fewer samples than Adam.

`torch.optim.Muon` always computes in bfloat16, which many CPUs emulate slowly, and accepts neither convolution kernels
nor batches of matrices.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from mvface.training.core.precision import enable_mixed_precision

_MOMENTUM = 0.9
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)  # the polynomial of Jordan et al., 2024
_NEWTON_SCHULZ_ITERATIONS = 4
_ADAM_UPDATE_RMS = 0.2  # updates are scaled to Adam's typical size, so that both use one learning rate


class Muon(torch.optim.Optimizer):
    """Optimizes `weights` of two or more dimensions, with decoupled `weight_decay`. The caller sets `lr`."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = weight.grad.lerp(momentum, _MOMENTUM)
                matrices = direction.flatten(1) if weight.ndim == 4 else direction
                step_size = group["lr"] * _ADAM_UPDATE_RMS * max(matrices.shape[-2:]) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                with enable_mixed_precision(weight.device):
                    weight.sub_(step_size * orthogonalize_matrices(matrices).reshape(weight.shape).float())


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return `matrices` (..., rows, columns) with their singular values near 1, by Newton-Schulz iteration."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalize_matrices(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    # Iterating on the small Gram matrix leaves only two products with the wide matrix.
    gram = matrices @ matrices.mT
    transform = identity = torch.eye(gram.shape[-1], device=gram.device)
    for iteration in range(_NEWTON_SCHULZ_ITERATIONS):
        factor = a * identity + b * gram + c * gram @ gram
        transform = factor @ transform if iteration else factor
        if iteration + 1 < _NEWTON_SCHULZ_ITERATIONS:
            gram = factor @ gram @ factor
    return transform @ matrices
