import threading
from unittest.mock import Mock

import pytest
from support import write_clip

from mvface.app.gui.widgets import export_dialog
from mvface.app.runtime.job import run_job
from mvface.outputs.video.video_writer import VideoWriter


@pytest.fixture
def clip_window(window, wait_until, tmp_path, portrait):
    window.open_source(str(write_clip(tmp_path / "trip.mp4", [portrait] * 3)))
    wait_until(lambda: window.export.export_action.isEnabled() and window.recording.record_action.isEnabled())
    return window


@pytest.mark.parametrize("action_name", ["record", "export"])
def test_unexpected_exception_is_reported(clip_window, wait_until, list_outputs, monkeypatch, action_name):
    monkeypatch.setattr(VideoWriter, "write", Mock(side_effect=RuntimeError("no encoder")))
    action = clip_window.recording.record_action if action_name == "record" else clip_window.export.export_action
    action.trigger()
    wait_until(lambda: "RuntimeError: no encoder" in clip_window.banner.label.text())
    (path,) = list_outputs("*")
    assert path.name.endswith(".partial.csv") and str(path) in clip_window.banner.label.text()


def test_canceled_export_does_not_affect_the_next(clip_window, wait_until, list_outputs, monkeypatch):
    may_run = threading.Event()

    def run_job_when_allowed(job, on_result, cancellation):
        while not (may_run.wait(0.01) or (cancellation.is_canceled and len(dialogs) == 2)):
            pass
        return run_job(job, on_result, cancellation)

    monkeypatch.setattr(export_dialog, "run_job", run_job_when_allowed)
    export, dialogs, first_destroyed = clip_window.export, [], Mock()
    try:
        export.export_action.trigger()
        dialogs.append(export.dialog)
        export.dialog.destroyed.connect(lambda: first_destroyed())
        export.dialog.close()
        export.export_action.trigger()
        dialogs.append(export.dialog)
        wait_until(lambda: first_destroyed.called)
        assert export.dialog is dialogs[1] and export.dialog.isVisible()
    finally:
        may_run.set()
    wait_until(lambda: "Exported" in clip_window.banner.label.text())
    assert [path.name for path in list_outputs("*")] == [
        "trip tracked.csv",
        "trip tracked.csv.meta.json",
        "trip tracked.mp4",
    ]
