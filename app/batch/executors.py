"""Runs jobs on a thread, in worker processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from ctypes import c_bool
from typing import Any, NamedTuple

from mvface.app.batch.workers import initialize_worker, run_cluster_job, run_unless_canceled
from mvface.app.runtime.cancellation import CancellationToken, list_termination_signals
from mvface.app.runtime.job import Job, JobResult
from mvface.errors import MvfaceError
from mvface.utils.urls import redact_url

_CONNECT_TIMEOUT_S = 10

type JobFuture = Future[JobResult | None]  # None if the job was canceled before it started


class JobExecutor(NamedTuple):
    """Runs jobs.

    Attributes:
        submit_job: Starts a job and returns its future.
        capacity: Maximum number of unfinished jobs that the caller may have submitted.
    """

    submit_job: Callable[[Job], JobFuture]
    capacity: int


@contextmanager
def open_executor(
    process_count: int, cluster_address: str | None, cancellation: CancellationToken
) -> Iterator[JobExecutor]:
    """Start an executor, and shut it down on exit.

    Args:
        process_count: Number of local jobs to run in parallel. With 1, they run on a thread of this process.
        cluster_address: A Dask scheduler to use instead, if any. A job there stops when its future is canceled.
        cancellation: Stops the local jobs when it is canceled. An exception in the block cancels it.

    Yields:
        The executor.

    Raises:
        MvfaceError: Dask is not installed, or the scheduler is unreachable.
    """
    with ExitStack() as stack:
        if cluster_address is not None:
            cluster = stack.enter_context(_connect_to_cluster(cluster_address)).get_executor(pure=False)
            executor = JobExecutor(lambda job: cluster.submit(run_cluster_job, job), sys.maxsize)
        elif process_count > 1:
            workers = stack.enter_context(closing(_WorkerPool()))
            stack.enter_context(cancellation.register_callback(workers.cancel_jobs))
            executor = JobExecutor(workers.submit_job, process_count)
        else:
            thread_pool = stack.enter_context(ThreadPoolExecutor(1))
            executor = JobExecutor(lambda job: thread_pool.submit(run_unless_canceled, job, cancellation), 1)
        try:
            yield executor
        except BaseException:
            cancellation.cancel()
            raise


class _WorkerPool:
    """Worker processes, started on demand and reused.

    Each has its own executor and so its own queues: a dead worker fails every future of its executor, and may have
    held a queue's lock.
    """

    def __init__(self) -> None:
        # After a forced exit, multiprocessing's helper process would warn about the semaphores that it cleans up.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        self._context = multiprocessing.get_context("spawn")  # fork would copy onnxruntime's locks
        # Unlike `multiprocessing.Event`, shared memory has no lock, so `cancel_jobs` cannot block on a dead worker.
        self._cancellation_flag = self._context.RawValue(c_bool, False)
        self._last_futures: dict[ProcessPoolExecutor, JobFuture] = {}

    def submit_job(self, job: Job) -> JobFuture:
        """Run `job` on an idle worker, or else on a new one."""
        for executor, future in list(self._last_futures.items()):
            if future.done():
                with suppress(BrokenExecutor):
                    return self._submit_to(executor, job)
                del self._last_futures[executor]
                executor.shutdown()
        with _block_termination_signals():
            executor = ProcessPoolExecutor(1, self._context, initialize_worker, (self._cancellation_flag,))
            return self._submit_to(executor, job)

    def cancel_jobs(self) -> None:
        """Stop the jobs of all workers, including those that have not started yet."""
        self._cancellation_flag.value = True

    def close(self) -> None:
        """Wait for the workers to exit, in parallel because numba's teardown takes half a second."""
        with ThreadPoolExecutor() as thread_pool:
            thread_pool.map(ProcessPoolExecutor.shutdown, self._last_futures)

    def _submit_to(self, executor: ProcessPoolExecutor, job: Job) -> JobFuture:
        self._last_futures[executor] = executor.submit(run_unless_canceled, job)
        return self._last_futures[executor]


@contextmanager
def _block_termination_signals() -> Iterator[None]:
    """Defer signals within the block. A child inherits the mask, so Ctrl-C cannot kill it while it starts."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, list_termination_signals())
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


def _connect_to_cluster(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise MvfaceError("--cluster requires Dask: in the mvface directory, run pip install '.[cluster]'") from error
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S)
    except OSError, ValueError:
        redacted_address = redact_url(address if "://" in address else f"tcp://{address}")
        raise MvfaceError(f"cannot connect to a Dask scheduler at {redacted_address}") from None
