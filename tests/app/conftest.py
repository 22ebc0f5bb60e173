import logging
import signal
import sys
from subprocess import CompletedProcess

import pytest

from mvface.app.cli import tracking_commands
from mvface.app.cli.main import main
from mvface.app.runtime import cancellation


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys, caplog):
    """Run the command in this process, in `tmp_path`. It is much faster than `run_command`, and returns the same."""
    monkeypatch.chdir(tmp_path)
    # These would change the state of the test process.
    monkeypatch.setattr(tracking_commands, "configure_runtime", lambda: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(cancellation, "_start_signal_watcher", lambda *_: None)
    caplog.set_level(logging.WARNING, "mvface")  # restores the logger's level afterward

    def run_cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["mvface", *map(str, arguments)])
        with pytest.raises(SystemExit) as raised:
            main()
        stdout, stderr = capsys.readouterr()
        status = raised.value.code or 0
        if isinstance(status, str):  # the interpreter prints such a message and exits with 1
            return CompletedProcess(arguments, 1, stdout, f"{stderr}{status}\n")
        return CompletedProcess(arguments, status, stdout, stderr)

    return run_cli
