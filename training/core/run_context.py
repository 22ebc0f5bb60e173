"""Seeding, checkpoint paths and progress reporting for one training run."""

import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from mvface.utils.formatting import escape_control_characters


@dataclass(frozen=True)
class RunContext:
    """The state that all trainers share.

    Attributes:
        output_directory: The model directory, which also contains `checkpoints/`.
        seed: The root of every random stream.
        data_digest: The hash of the data that every component depends on.
        device: The torch device.
        progress: The progress display.
        uses_processes: Whether to fork worker processes. It does not change the samples.
    """

    output_directory: Path
    seed: int
    data_digest: str
    device: str
    progress: Progress
    uses_processes: bool = False

    @property
    def shares_gpu(self) -> bool:
        """Whether networks train concurrently, each in its own process. On a CPU, one network uses every core."""
        return self.uses_processes and self.device != "cpu"

    def create_rng(self, *seed_key: object) -> np.random.Generator:
        """Return a generator that depends only on the seed and `seed_key`, so a resumed run draws the same samples.

        The `repr` of `seed_key` is hashed: changing a key's text or type changes the trained weights.
        """
        return np.random.default_rng([self.seed, zlib.crc32(repr(seed_key).encode())])

    def get_checkpoint_path(self, file_name: str, *settings: object) -> Path:
        """Return a path ending in `file_name` that is unique to the data, the seed and the `repr` of `settings`."""
        digest = hashlib.sha256(repr((self.seed, self.data_digest, settings)).encode()).hexdigest()
        path = self.output_directory / "checkpoints" / f"{digest[:12]}-{file_name}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def iterate_with_progress(self, description: str, stop: int, start: int = 0) -> Iterator[int]:
        """Yield `range(start, stop)` while showing a progress bar labeled `description`."""
        task = self.progress.add_task(description, total=stop, completed=start)
        for index in range(start, stop):
            yield index
            self.progress.advance(task)
        self.progress.remove_task(task)

    def log_message(self, message: str) -> None:
        """Print `message` above the progress bars."""
        self.progress.console.out(escape_control_characters(message), highlight=False)
