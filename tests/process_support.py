"""Starts and signals subprocesses in the same way on POSIX and Windows."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import wait_until

IS_WINDOWS = sys.platform == "win32"
# Windows sends Ctrl-C only to the sender's console, so a helper process attaches to that of the receiver.
_SEND_CTRL_C_SCRIPT = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
sys.stdin.read()
kernel32.FreeConsole()
assert kernel32.AttachConsole(int(sys.argv[1]))
kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.GenerateConsoleCtrlEvent(0, 0)
"""

requires_posix = pytest.mark.skipif(IS_WINDOWS, reason="requires POSIX signals, limits or file names")


@contextmanager
def start_process(command, **options):
    """Yield a process with its own process group or console, and wait for it on exit, or kill it on failure."""
    group_options = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {"process_group": 0}
    with subprocess.Popen(command, **group_options, **options) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.kill()


def send_ctrl_c(process, condition=lambda: True):
    """Once `condition` holds, interrupt `process`, from `start_process`, and its children, as a terminal does."""
    if not IS_WINDOWS:
        wait_until(condition)
        os.killpg(process.pid, signal.SIGINT)
        return
    # The helper starts first, because `process` could finish in the time that this takes.
    command = [sys.executable, "-c", _SEND_CTRL_C_SCRIPT, str(process.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        wait_until(condition)
