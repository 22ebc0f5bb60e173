"""The code that runs in a worker process, local or on a Dask cluster.

It imports the tracker lazily, so that a new worker watches its parent and calls `configure_runtime` first.
"""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import c_bool
from typing import TYPE_CHECKING

from mvface.app.runtime import exit_status
from mvface.app.runtime.cancellation import CancellationToken, list_termination_signals
from mvface.app.runtime.environment import configure_runtime
from mvface.app.runtime.log_handler import configure_logging
from mvface.errors import MvfaceError

if TYPE_CHECKING:
    from mvface.app.runtime.job import Job, JobResult

_POLL_INTERVAL_S = 0.05

_worker_token = CancellationToken()  # a token cannot cross a process boundary, so each local worker has this one


def run_unless_canceled(job: Job, cancellation: CancellationToken = _worker_token) -> JobResult | None:
    """Run `job`, or return None if `cancellation`, by default this worker's token, is already canceled.

    Raises:
        MvfaceError: The job failed. Other exceptions are converted, because not all of them can be unpickled.
    """
    from mvface.app.runtime.job import run_job

    try:
        return None if cancellation.is_canceled else run_job(job, cancellation=cancellation)
    except MvfaceError:
        raise
    except Exception as error:
        raise MvfaceError(f"tracking {job.source} failed: {error!r}") from error


def initialize_worker(cancellation_flag: c_bool) -> None:
    """Make this local worker stop its job when the shared `cancellation_flag` is true, and exit with its parent."""
    for signal_number in list_termination_signals():  # a terminal signals every process, but only the parent responds
        signal.signal(signal_number, signal.SIG_IGN)
    threading.Thread(target=_watch_parent, args=(cancellation_flag,), daemon=True).start()
    configure_logging()
    configure_runtime()


def _watch_parent(cancellation_flag: c_bool) -> None:
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive():
        if cancellation_flag.value:
            _worker_token.cancel()
        parent.join(_POLL_INTERVAL_S)
    os._exit(exit_status.FAILURE)  # the directory's lock is released, so this process must write nothing more


def run_cluster_job(job: Job) -> JobResult | None:
    """Run `job` as a Dask task, and stop it if its client cancels it or dies. Dask does not interrupt a task."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    cancellation = CancellationToken()
    with ThreadPoolExecutor(1) as thread_pool:
        future = thread_pool.submit(run_unless_canceled, job, cancellation)
        while not wait([future], _POLL_INTERVAL_S).done:
            if task.state == "cancelled":
                cancellation.cancel()
    return future.result()
