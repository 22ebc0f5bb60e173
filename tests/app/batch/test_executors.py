import os
import signal
import subprocess

import psutil
import pytest
from support import decode_video, read_csv, wait_until

from mvface.app.batch.executors import open_executor
from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job
from mvface.outputs.config import OutputConfig
from mvface.sources.config import SourceConfig
from mvface.tracking.config import DEFAULT_CONFIG


@pytest.mark.parametrize("process_count", [1, 2])
def test_job_dispatched_after_cancellation_keeps_existing_outputs(tmp_path, process_count):
    (tmp_path / "a.csv").write_text("old")
    token = CancellationToken()
    with open_executor(process_count, None, token) as executor:
        token.cancel(signal.SIGTERM)
        job = Job("demo", OutputConfig({"csv": tmp_path / "a.csv"}, overwrite=True))
        assert executor.submit_job(job).result() is None
    assert (tmp_path / "a.csv").read_text() == "old"


def test_cluster_completes_the_batch_after_a_worker_is_killed(tmp_path, batch_command):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        pid_by_worker = client.run(os.getpid)
        with subprocess.Popen([*batch_command, "--cluster", cluster.scheduler_address]) as process:
            wait_until(lambda: list((tmp_path / "out").glob("*.mp4")))
            busy_worker = next(worker for worker, tasks in client.processing().items() if tasks)
            psutil.Process(pid_by_worker[busy_worker]).kill()
    assert process.returncode == 0
    for stem in "abcd":
        assert len(read_csv(tmp_path / f"out/{stem}.csv")) == len(decode_video(tmp_path / f"out/{stem}.mp4")) == 240
    assert not list(tmp_path.glob("out/*.partial*"))


def test_canceled_cluster_job_stops_and_commits_nothing(tmp_path):
    distributed = pytest.importorskip("distributed")
    job = Job(
        "demo",
        OutputConfig({"csv": tmp_path / "a.csv"}),
        DEFAULT_CONFIG,
        SourceConfig(realtime=True),
        commits_interrupted=False,
    )
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        with open_executor(1, cluster.scheduler_address, CancellationToken()) as executor:
            future = executor.submit_job(job)
            wait_until((tmp_path / "a.partial.csv").exists)
            assert future.cancel()
        wait_until(lambda: not cluster.workers[0].state.executing)
    assert [path.name for path in tmp_path.iterdir()] == ["a.partial.csv"]
