"""The command, the library and the GUI give the same bytes, whatever the number of BLAS threads."""

import os
import subprocess
import sys

import pytest
from support import run_command

from mvface.driver.sinks import format_events
from mvface.sources.factory import resolve_source

LIBRARY_SCRIPT = """
import sys
import mvface
from mvface.outputs.field_groups import DEFAULT_FIELD_GROUPS
from mvface.outputs.fields import select_fields
from mvface.outputs.tables.serialization import CsvFormatter

formatter = CsvFormatter(select_fields(DEFAULT_FIELD_GROUPS))
print(formatter.header, *map(formatter.format_rows, mvface.track(sys.argv[1])), sep="", end="")
"""


@pytest.mark.parametrize("name", ["demo-driver", "video/driver_extreme_pose.mp4"])
def test_interfaces_give_identical_rows_and_events(request, window, wait_until, list_outputs, name):
    clip = request.getfixturevalue("data_dir") / name if "/" in name else resolve_source(name)
    one_thread, two_threads = (os.environ | {"OPENBLAS_NUM_THREADS": count, "OMP_NUM_THREADS": count} for count in "12")
    expected_rows = run_command("track", clip, "--csv", "-", env=one_thread).stdout.splitlines()
    expected_events = run_command("monitor", clip, "--events", "-", env=two_threads).stdout
    assert len(expected_rows) > 100 and expected_events

    library_command = [sys.executable, "-c", LIBRARY_SCRIPT, clip]
    assert subprocess.check_output(library_command, env=two_threads, text=True).splitlines() == expected_rows

    window.open_source(str(clip))
    wait_until(window.export.export_action.isEnabled)
    window.export.export_action.trigger()
    wait_until(lambda: window.export.dialog is None)
    (csv_path,) = list_outputs("*.csv")
    assert csv_path.read_text().splitlines() == expected_rows
    window.display.driver_action.trigger()
    wait_until(lambda: window.driver.analysis.is_ready_to_save)
    assert format_events(window.driver.analysis.list_events()) == expected_events
