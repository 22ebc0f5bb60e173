"""One optimizer step. On a GPU it is replayed as a CUDA graph, since small networks are bound by kernel launches."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_EAGER_STEP_COUNT = 3  # libraries and optimizers allocate their state in the first steps, which cannot be captured


class TrainingStep:
    """Minimizes `compute_loss`, a function of the tensors of a batch, with `optimizers`."""

    def __init__(self, compute_loss: Callable[..., Tensor], optimizers: list[torch.optim.Optimizer]) -> None:
        self._compute_loss = compute_loss
        self._optimizers = optimizers
        self._groups = [group for optimizer in optimizers for group in optimizer.param_groups]

    def set_learning_rate(self, learning_rate: float) -> None:
        """Give each parameter group `learning_rate`, multiplied by its `lr_scale` if it has one."""
        for group in self._groups:
            group["lr"] = learning_rate * group.get("lr_scale", 1)

    def run_batch(self, batch: Sequence[Tensor]) -> Tensor:
        """Update the weights on `batch`, and return its loss."""
        for optimizer in self._optimizers:
            optimizer.zero_grad()
        loss = self._compute_loss(*batch)
        loss.backward()
        for optimizer in self._optimizers:
            optimizer.step()
        return loss.detach()


class CudaGraphStep(TrainingStep):
    """Requires batches of constant shape, and a `compute_loss` that neither reads nor writes host memory.

    `compute_loss` is not called after the capture, but each replay overwrites the tensors that it last created.
    """

    def __init__(self, compute_loss: Callable[..., Tensor], optimizers: list[torch.optim.Optimizer]) -> None:
        super().__init__(compute_loss, optimizers)
        for group in self._groups:
            group.update(lr=torch.zeros((), device="cuda"), capturable=True)
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()
        self._completion = torch.cuda.Event(blocking=True)  # the default wait would spin on a core
        self._step_count = 0
        self._inputs: Sequence[Tensor]
        self._loss: Tensor

    def set_learning_rate(self, learning_rate: float) -> None:
        for group in self._groups:
            group["lr"].fill_(learning_rate * group.get("lr_scale", 1))

    def run_batch(self, batch: Sequence[Tensor]) -> Tensor:
        if self._step_count < _EAGER_STEP_COUNT:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._loss = super().run_batch(batch)
            torch.cuda.synchronize()
        else:
            if self._step_count == _EAGER_STEP_COUNT:
                self._inputs = [tensor.clone() for tensor in batch]
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._loss = super().run_batch(self._inputs)
            for graph_input, tensor in zip(self._inputs, batch, strict=True):
                graph_input.copy_(tensor)
            self._graph.replay()
            self._completion.record()
            self._completion.synchronize()
        self._step_count += 1
        return self._loss
