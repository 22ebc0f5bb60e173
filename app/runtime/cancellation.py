"""Cooperative cancellation, so that an interrupted job finalizes its output files."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mvface.app.runtime.exit_status import get_signal_status
from mvface.app.runtime.progress import restore_cursor

_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # SIGHUP exists only on POSIX, SIGBREAK only on Windows
_DUPLICATE_SIGNAL_WINDOW_S = 0.08  # `timeout` and `uv run` can deliver one request twice


class CancellationToken:
    """A request to stop, shared between the code that makes it and the code that obeys it.

    It takes no lock, so any thread or signal handler may call `cancel`.

    Attributes:
        is_canceled: Whether `cancel` has been called.
        signal_number: The first signal that caused cancellation, if any.
    """

    def __init__(self) -> None:
        self.is_canceled = False
        self.signal_number: int | None = None
        self._callbacks: list[Callable[[], None]] = []

    def cancel(self, signal_number: int | None = None) -> None:
        """Request cancellation and run the registered callbacks. `signal_number` is the cause, if any."""
        self.signal_number = self.signal_number or signal_number
        self.is_canceled = True
        for callback in self._callbacks.copy():
            callback()

    @contextmanager
    def register_callback(self, callback: Callable[[], None]) -> Iterator[None]:
        """Within the block, run `callback` on every `cancel`, and on entry if the token is already canceled.

        `callback` must be idempotent and non-blocking.
        """
        self._callbacks.append(callback)
        try:
            if self.is_canceled:
                callback()
            yield
        finally:
            self._callbacks.remove(callback)


def list_termination_signals() -> list[signal.Signals]:
    """Return this platform's signals that request termination. SIGHUP is omitted if it is ignored, as by `nohup`."""
    signals = [signal.Signals[name] for name in _SIGNAL_NAMES if hasattr(signal, name)]
    return [number for number in signals if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]


def install_signal_handlers(token: CancellationToken) -> None:
    """Make the first termination signal cancel `token`, and a second one exit at once. Call it on the main thread."""
    signals = list_termination_signals()
    _start_signal_watcher(signals, token)
    for signal_number in signals:
        signal.signal(signal_number, lambda received_number, _: token.cancel(received_number))


def _start_signal_watcher(signals: list[signal.Signals], token: CancellationToken) -> None:
    """Receive `signals` on a thread, because Python runs no handler while the main thread is in native code."""
    reader, writer = socket.socketpair()  # the only kind of wakeup descriptor that Windows supports
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def receive_signal() -> signal.Signals:
        while (number := reader.recv(1)[0]) not in signals:
            pass
        return signal.Signals(number)

    def watch_signals() -> None:
        first_signal = receive_signal()
        duplicate_deadline_s = time.monotonic() + _DUPLICATE_SIGNAL_WINDOW_S
        token.cancel(first_signal)
        # When a terminal closes, both the shell and the kernel send SIGHUP.
        while receive_signal().name == "SIGHUP" or time.monotonic() < duplicate_deadline_s:
            pass
        try:
            restore_cursor()
        finally:
            os._exit(get_signal_status(first_signal))

    threading.Thread(target=watch_signals, name="signal watcher", daemon=True).start()
