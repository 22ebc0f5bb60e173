"""Runs jobs on a thread, in worker processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ctypes import c_bool
from functools import partial
from typing import Any, NamedTuple

from mvface.app.batch.workers import initialize_worker, run_cluster_job, run_unless_canceled
from mvface.app.runtime.cancellation import CancellationToken, list_termination_signals
from mvface.app.runtime.job import Job, JobResult
from mvface.errors import MvfaceError
from mvface.utils.urls import redact_url

_CONNECT_TIMEOUT_S = 10

type JobFuture = Future[JobResult | None]  # None if the job was canceled before it started


class JobExecutor(NamedTuple):
    """`submit_job` starts a job and returns its future. At most `capacity` submitted jobs may be unfinished."""

    submit_job: Callable[[Job], JobFuture]
    capacity: int


@contextmanager
def open_executor(
    process_count: int, cluster_address: str | None, cancellation: CancellationToken
) -> Iterator[JobExecutor]:
    """Yield an executor of `process_count` processes (1 is a thread), or of the Dask scheduler at `cluster_address`.

    `cancellation` stops the local jobs, and an exception in the block cancels it. A cluster job stops when its future
    is canceled. Raises `MvfaceError` if Dask is not installed or the scheduler is unreachable.
    """
    with ExitStack() as stack:
        if cluster_address is not None:
            cluster = stack.enter_context(_connect_to_cluster(cluster_address)).get_executor(pure=False)
            executor = JobExecutor(lambda job: cluster.submit(run_cluster_job, job), sys.maxsize)
        else:
            run_job = (
                partial(run_unless_canceled, cancellation=cancellation)
                if process_count == 1
                else stack.enter_context(_open_workers(cancellation))
            )
            threads = stack.enter_context(ThreadPoolExecutor(process_count))
            executor = JobExecutor(lambda job: threads.submit(run_job, job), process_count)
        try:
            yield executor
        except BaseException:
            cancellation.cancel()
            raise


@contextmanager
def _open_workers(cancellation: CancellationToken) -> Iterator[Callable[[Job], JobResult | None]]:
    """Yield a function that runs a job in the calling thread's own worker process, which is started on demand.

    Each has its own executor, because a dead worker fails every future of its executor and may hold a queue's lock.
    """
    # After a forced exit, multiprocessing's helper process would warn about the semaphores that it cleans up.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    context = multiprocessing.get_context("spawn")  # fork would copy onnxruntime's locks
    is_canceled = context.RawValue(c_bool, False)  # unlike an `Event`, it has no lock that a dead worker could hold
    workers: dict[int, ProcessPoolExecutor] = {}  # by thread id

    def run_in_worker(job: Job) -> JobResult | None:
        try:
            future = workers[threading.get_ident()].submit(run_unless_canceled, job)
        except KeyError, BrokenExecutor:
            if sys.platform != "win32":  # the child inherits this thread's mask, so Ctrl-C cannot kill it as it starts
                signal.pthread_sigmask(signal.SIG_BLOCK, list_termination_signals())
            workers[threading.get_ident()] = worker = ProcessPoolExecutor(1, context, initialize_worker, (is_canceled,))
            future = worker.submit(run_unless_canceled, job)
        return future.result()

    try:
        with cancellation.register_callback(partial(setattr, is_canceled, "value", True)):
            yield run_in_worker
    finally:
        with ThreadPoolExecutor() as threads:  # in parallel, because numba's teardown takes half a second
            threads.map(ProcessPoolExecutor.shutdown, workers.values())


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
