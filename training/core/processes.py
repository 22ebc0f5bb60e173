"""Runs independent tasks in forked processes, which inherit the datasets instead of copying them."""

import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import cv2
import torch

from mvface.errors import MvfaceError

_MIN_PARALLEL_CORE_COUNT = 3  # with fewer, torch's own threads use the cores better


def should_use_processes() -> bool:
    """Return whether this machine has enough cores for worker processes, and can fork safely."""
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) >= _MIN_PARALLEL_CORE_COUNT


class ForkedProcess:
    """Runs `target` in a single-threaded child process, with a connection to the parent.

    Attributes:
        connection: The parent's end of the connection.
    """

    def __init__(self, target: Callable[[Connection], None]) -> None:
        cv2.setNumThreads(0)  # stops OpenCV's thread pool, which a child would wait on forever
        context = multiprocessing.get_context("fork")
        self.connection, child_connection = context.Pipe()
        self._process = context.Process(target=self._run_child, args=(target, child_connection))
        self._process.start()
        child_connection.close()

    def receive_message(self) -> Any:
        """Return the child's next message. Raises the child's exception, or `MvfaceError` if it was killed."""
        try:
            message = self.connection.recv()
        except EOFError, ConnectionError:
            self._process.join()
            raise MvfaceError(f"a training process exited with status {self._process.exitcode}") from None
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        """Terminate the child, and wait for it to exit."""
        self._process.terminate()
        self._process.join()
        self.connection.close()

    def _run_child(self, target: Callable[[Connection], None], connection: Connection) -> None:
        self.connection.close()  # so that reads fail once the parent has exited
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and terminates its children
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.freeze()  # finalizing the parent's CUDA objects here would crash
        torch.set_num_threads(1)  # the parent's thread pool does not survive a fork
        try:
            target(connection)
        except EOFError, ConnectionError:
            pass  # the parent has exited
        except Exception as error:
            error.add_note(traceback.format_exc())
            connection.send(error)


def run_tasks(tasks: Sequence[Callable[[], Any]], is_parallel: bool) -> list[Any]:
    """Return the result of each of `tasks`. The first exception terminates the other tasks, and is raised.

    If `is_parallel`, each task runs in its own process. A forked process cannot use CUDA if its parent has.
    """
    if not is_parallel:
        return [task() for task in tasks]

    def start_task(task: Callable[[], Any]) -> ForkedProcess:
        # Pickling in advance copies tensors, which a connection would pass as handles to the child's memory.
        return ForkedProcess(lambda connection: connection.send(pickle.dumps(task())))

    with ExitStack() as stack:
        processes = [stack.enter_context(closing(start_task(task))) for task in tasks]
        results: dict[ForkedProcess, Any] = {}
        while pending := {process.connection: process for process in processes if process not in results}:
            for connection in wait(list(pending)):
                process = pending[connection]  # type: ignore[index]
                results[process] = pickle.loads(process.receive_message())
        return [results[process] for process in processes]


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], process_count: int
) -> list[Result]:
    """Return `function` of each of `items`, computed in `process_count` processes, or in this one if that is 1."""

    def process_chunk(chunk: Sequence[Item]) -> list[Result]:
        return [function(item) for item in chunk]

    bounds = [len(items) * index // process_count for index in range(process_count + 1)]
    chunks = [items[start:stop] for start, stop in itertools.pairwise(bounds)]
    results = run_tasks([partial(process_chunk, chunk) for chunk in chunks], is_parallel=process_count > 1)
    return list(itertools.chain.from_iterable(results))
