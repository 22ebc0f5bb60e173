"""The resumable training loop that every network uses."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mvface.training.core.files import write_atomically
from mvface.training.core.optimizers import OptimizerConfig
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_step import CudaGraphStep, TrainingStep

_DROPOUT_SEED_KEY = "dropout"


def seed_torch(rng: np.random.Generator) -> None:
    """Seed torch's global generator from `rng`."""
    torch.manual_seed(int(rng.integers(2**31)))


def train_network[Network: nn.Module](
    network: Network,
    generate_batches: Callable[[int], Iterable[Sequence[Tensor]]],
    compute_loss: Callable[..., Tensor],
    *,
    create_optimizers: Callable[[Network], OptimizerConfig],
    run: RunContext,
    description: str,
    seed_key: str,
    checkpoint_path: Path,
    epoch_count: int,
    steps_per_epoch: int,
    learning_rate: float,
) -> None:
    """Train `network` in place, and leave it on the CPU in evaluation mode.

    Args:
        network: The network to train.
        generate_batches: Yields the batches of the given epoch, on the training device.
        compute_loss: Maps the tensors of a batch to its loss.
        create_optimizers: Called once `network` is on the training device.
        run: The seed, device and progress display.
        description: The label in progress and log messages.
        seed_key: Selects the random streams; see `RunContext.create_rng`.
        checkpoint_path: Written after each epoch. If it exists, training resumes from it.
        epoch_count: The total number of epochs.
        steps_per_epoch: The number of batches that `generate_batches` yields.
        learning_rate: The rate that the schedule multiplies.
    """
    checkpoint: dict[str, Any] = {"epoch_count": 0}
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, map_location="cpu", weights_only=True)
    if checkpoint["epoch_count"] == epoch_count:  # returns without initializing CUDA, so the caller can still fork
        network.eval().load_state_dict(checkpoint["states"][0])
        return

    optimizers, lr_schedule, is_capturable = create_optimizers(network.to(run.device).train())
    stateful_objects: list[Any] = [network, *optimizers]
    if checkpoint["epoch_count"]:
        for stateful_object, state in zip(stateful_objects, checkpoint["states"], strict=True):
            stateful_object.load_state_dict(state)
    step_class = CudaGraphStep if is_capturable and run.device == "cuda" else TrainingStep
    training_step = step_class(compute_loss, optimizers)

    for epoch in run.iterate_with_progress(description, epoch_count, checkpoint["epoch_count"]):
        loss_values = []
        seed_torch(run.create_rng(seed_key, epoch, _DROPOUT_SEED_KEY))
        for step, batch in enumerate(generate_batches(epoch), epoch * steps_per_epoch):
            training_step.set_learning_rate(learning_rate * lr_schedule(step, epoch_count * steps_per_epoch))
            loss_values.append(training_step.run_batch(batch).item())
        states = [stateful_object.state_dict() for stateful_object in stateful_objects]
        with write_atomically(checkpoint_path) as temporary_path:
            torch.save({"states": states, "epoch_count": epoch + 1}, temporary_path)
        run.log_message(f"{description}: epoch {epoch + 1} of {epoch_count}, loss {np.mean(loss_values):.5f}")
    network.zero_grad()
    network.cpu().eval()
