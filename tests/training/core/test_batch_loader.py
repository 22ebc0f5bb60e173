import sys
from contextlib import closing

import numpy as np
import pytest
from rich.progress import Progress

from mvface.training.core.batch_loader import BatchLoader
from mvface.training.core.run_context import RunContext

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def generate_shard(rng):
    feedback = 0.0
    for _ in range(2):
        feedback = yield [rng.random(3), np.array([feedback])]


def load_epochs(tmp_path, epochs, uses_processes=False):
    """Return each batch's values, followed by the feedback that its shard had received."""
    run, rows = RunContext(tmp_path, 0, "", "cpu", Progress(disable=True), uses_processes), []
    with closing(BatchLoader(run, "key", generate_shard, shard_count=3)) as loader:
        for epoch in epochs:
            for values, feedback in loader.generate_batches(epoch):
                rows.append([*values.tolist(), feedback.item()])
                loader.feedback = values[0].item()
    return rows


def test_each_shard_receives_feedback_for_its_own_batch(tmp_path):
    rows = load_epochs(tmp_path, [0])
    assert len({row[0] for row in rows}) == 6
    assert [row[-1] for row in rows[3:]] == [row[0] for row in rows[:3]]


def test_resumed_loader_yields_same_batches(tmp_path):
    assert load_epochs(tmp_path, [1]) == load_epochs(tmp_path, [0, 1])[6:]


@pytest.mark.skipif(sys.platform != "linux", reason="worker processes are used on Linux only")
def test_worker_processes_yield_same_batches(tmp_path):
    assert load_epochs(tmp_path, [0, 1], uses_processes=True) == load_epochs(tmp_path, [0, 1])
