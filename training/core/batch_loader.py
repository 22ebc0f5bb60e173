"""Generates training batches in shards, each with its own random stream and, if enabled, its own process."""

import itertools
import mmap
import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mvface.training.core.processes import ForkedProcess
from mvface.training.core.run_context import RunContext

_MAX_SHARD_COUNT = 16
_MIN_SHARD_SIZE = 750
_SHARED_BUFFER_BYTES = 1 << 28  # the limit on a batch's size; pages are allocated on first use
_WORKER_NICENESS = 10  # the process that feeds the GPU must not wait for a core

type Batch = Sequence[np.ndarray]
type ShardGenerator = Callable[[np.random.Generator], Generator[Batch, Any]]


def get_shard_count(epoch_size: int) -> int:
    """Return the number of shards for `epoch_size` images. It is machine-independent, and so are the samples."""
    return min(max(epoch_size // _MIN_SHARD_SIZE, 1), _MAX_SHARD_COUNT)


def shuffle_into_batches(tensors: list[Tensor], batch_size: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
    """Yield the rows of `tensors` in a random order, in full batches of `batch_size`."""
    order = torch.from_numpy(rng.permutation(len(tensors[0]))).to(tensors[0].device)
    for start in range(0, len(order) - batch_size + 1, batch_size):
        yield [tensor[order[start : start + batch_size]] for tensor in tensors]


class BatchLoader:
    """Interleaves the batches of `shard_count` shards in a fixed order. Call `close` to stop the workers.

    Args:
        run: The seed, the device, and whether to use worker processes.
        seed_key: Selects the random streams; see `RunContext.create_rng`.
        generate_shard: Yields one shard's batches for one epoch, given its random generator.
        shard_count: The result of `get_shard_count`.

    Attributes:
        feedback: The value that the shard's `yield` of the current batch will return. The consumer may set it.
    """

    def __init__(self, run: RunContext, seed_key: str, generate_shard: ShardGenerator, shard_count: int) -> None:
        self._run = run
        self._seed_key = seed_key
        self._generate_shard = generate_shard
        self._shard_count = shard_count
        self._shards: list[_LocalShard | _ForkedShard] = []
        self.feedback: Any = None

    def generate_batches(self, epoch: int) -> Iterator[list[Tensor]]:
        """Yield the batches of `epoch` on the device. Workers prefetch, so epochs must be consecutive."""
        if not self._shards:
            shard_class = _ForkedShard if self._run.uses_processes and self._shard_count > 1 else _LocalShard
            self._shards = [shard_class(self._generate_epochs(index, epoch)) for index in range(self._shard_count)]
        active_shards = deque(self._shards)
        while active_shards:
            shard = active_shards.popleft()
            self.feedback = None
            if (batch := shard.receive_batch()) is not None:
                yield [torch.from_numpy(array).to(self._run.device, copy=True) for array in batch]
                shard.send_feedback(self.feedback)
                active_shards.append(shard)

    def load_epoch(self, epoch: int) -> list[Tensor]:
        """Return the batches of `epoch`, concatenated."""
        return [torch.cat(tensors) for tensors in zip(*self.generate_batches(epoch), strict=True)]

    def close(self) -> None:
        """Stop the shards."""
        for shard in self._shards:
            shard.close()

    def _generate_epochs(self, shard_index: int, first_epoch: int) -> Generator[Batch | None, Any]:
        """Yield the shard's batches indefinitely, with None after each epoch."""
        for epoch in itertools.count(first_epoch):
            yield from self._generate_shard(self._run.create_rng(self._seed_key, epoch, shard_index))
            yield None


class _LocalShard:
    """Generates `batches` on demand in the calling process."""

    def __init__(self, batches: Generator[Batch | None, Any]) -> None:
        self._batches = batches
        self._feedback: Any = None

    def receive_batch(self) -> Batch | None:
        return self._batches.send(self._feedback)

    def send_feedback(self, feedback: Any) -> None:
        self._feedback = feedback

    def close(self) -> None:
        self._batches.close()


class _ForkedShard:
    """Generates `batches` in a child process. The arrays pass through shared memory, valid until `send_feedback`."""

    def __init__(self, batches: Generator[Batch | None, Any]) -> None:
        self._shared_buffer = memoryview(mmap.mmap(-1, _SHARED_BUFFER_BYTES))
        self._batches = batches
        self._process = ForkedProcess(self._serve_batches)

    def receive_batch(self) -> Batch | None:
        header, offsets = self._process.receive_message()
        return pickle.loads(header, buffers=[self._shared_buffer[start:stop] for start, stop in offsets])

    def send_feedback(self, feedback: Any) -> None:
        self._process.connection.send(feedback)

    def close(self) -> None:
        self._process.close()

    def _serve_batches(self, connection: Connection) -> None:
        os.nice(_WORKER_NICENESS)
        feedback = None
        while True:
            batch = self._batches.send(feedback)
            buffers: list[pickle.PickleBuffer] = []
            header = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
            offsets, start = [], 0
            for data in (buffer.raw() for buffer in buffers):
                self._shared_buffer[start : start + len(data)] = data
                offsets.append((start, start + len(data)))
                start += len(data) + -len(data) % mmap.PAGESIZE  # keeps the next array aligned
            connection.send((header, offsets))
            feedback = None if batch is None else connection.recv()
