import os
import sys
import time

import pytest

from mvface.errors import DataError, MvfaceError
from mvface.training.core.processes import run_tasks

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="worker processes are used on Linux only"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def test_run_tasks_returns_results_of_separate_processes_in_order():
    first_pid, value, second_pid = run_tasks([os.getpid, lambda: "value", os.getpid], is_parallel=True)
    assert value == "value"
    assert len({first_pid, second_pid, os.getpid()}) == 3


def test_run_tasks_raises_first_error_without_waiting_for_other_tasks():
    def raise_error():
        raise DataError("invalid label")

    with pytest.raises(DataError, match="invalid label"):
        run_tasks([lambda: time.sleep(3600), raise_error], is_parallel=True)


def test_run_tasks_reports_exit_status_of_killed_task():
    with pytest.raises(MvfaceError, match="exited with status 3"):
        run_tasks([lambda: os._exit(3)], is_parallel=True)
