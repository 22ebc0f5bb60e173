import shutil

from support import decode_video, read_csv

from mvface.sources.factory import resolve_source


def test_export_writes_every_frame_and_canceling_leaves_no_files(window, wait_until, list_outputs, tmp_path):
    window.open_source(str(shutil.copy(resolve_source("demo"), tmp_path / "trip.mp4")))
    wait_until(window.export.export_action.isEnabled)
    window.export.export_action.trigger()
    window.export.dialog.close()
    wait_until(lambda: window.export.dialog is None)
    assert list_outputs("*") == []

    window.export.export_action.trigger()
    wait_until(lambda: "Exported" in window.banner.label.text())
    assert len(decode_video(*list_outputs("trip tracked.mp4"))) == 240
    assert len(read_csv(*list_outputs("trip tracked.csv"))) == 240


def test_export_writes_only_the_marked_range(paused_window, wait_until, list_outputs):
    toolbar, view = paused_window.playback_toolbar, paused_window.video_view
    toolbar.mark_start_action.trigger()
    toolbar.seek(1.1)
    wait_until(lambda: view.result.index == 33)
    toolbar.mark_end_action.trigger()
    wait_until(lambda: paused_window.export.export_action.text() == "&Export range")
    paused_window.export.export_action.trigger()
    wait_until(lambda: "Exported" in paused_window.banner.label.text())
    assert [row["frame"] for row in read_csv(*list_outputs("*.csv"))] == ["31", "32", "33", "34"]
    assert len(decode_video(*list_outputs("*.mp4"))) == 4
