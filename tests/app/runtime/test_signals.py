"""Signal handling in a subprocess that imports no heavy module."""

import signal
import subprocess
import sys
import time

import pytest
from process_support import IS_WINDOWS, requires_posix, send_ctrl_c, start_process

SETUP = """
import signal, sys, time
from mvface.app.runtime.cancellation import CancellationToken, install_signal_handlers
token = CancellationToken()
"""


def start_script(script):
    return start_process([sys.executable, "-c", SETUP + script], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGBREAK" if IS_WINDOWS else "SIGHUP"])
def test_termination_signal_and_its_duplicate_only_cancel_the_token(name):
    script = f"""
from mvface.app.runtime import cancellation
cancellation._DUPLICATE_SIGNAL_WINDOW_S = 60
signal.signal(signal.{name}, signal.SIG_DFL)
install_signal_handlers(token)
for _ in range(2):
    signal.raise_signal(signal.{name})
time.sleep(0.1)
print(int(token.signal_number))
"""
    with start_script(script) as process:
        assert int(process.stdout.read()) == signal.Signals[name]
    assert process.returncode == 0


@requires_posix
def test_ignored_hangup_stays_ignored():
    script = """
signal.signal(signal.SIGHUP, signal.SIG_IGN)
install_signal_handlers(token)
signal.raise_signal(signal.SIGHUP)
print(token.is_canceled)
"""
    with start_script(script) as process:
        assert process.stdout.read() == "False\n"


@pytest.mark.parametrize(
    "blocking_call",
    ["sys.stdout.write('x' * 10**7)", "__import__('hashlib').pbkdf2_hmac('sha256', b'', b'', 10**9)"],
    ids=["stalled-pipe", "native-code"],
)
def test_second_signal_exits_while_the_main_thread_is_blocked(blocking_call):
    script = f"install_signal_handlers(token); print('ready', flush=True)\nwhile True: {blocking_call}"
    with start_script(script) as process:
        process.stdout.readline()
        for _ in range(20):  # under load, the first two may count as duplicates
            if process.poll() is None:
                send_ctrl_c(process)
                time.sleep(0.15)
    assert process.returncode == 130
