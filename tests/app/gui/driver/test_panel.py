import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtWidgets import QFileDialog, QToolBar
from support import write_clip

import mvface
from mvface.driver.result import get_driver_state
from mvface.rendering.colors import ALERT_COLOR


@pytest.fixture
def clip_path(tmp_path, demo_images):
    eyes_open, eyes_closed = demo_images[0], demo_images[15]
    return write_clip(tmp_path / "microsleep.mp4", [eyes_open] * 40 + [eyes_closed] * 50)


@pytest.fixture
def panel(window, monkeypatch):
    monkeypatch.setattr(window.driver_panel.alarm, "play", Mock())
    window.display.driver_action.trigger()
    return window.driver_panel


@pytest.fixture
def wait_for_analysis(window, wait_until):
    return lambda: wait_until(lambda: window.driver.analysis.is_ready_to_save)


def get_alert(window):
    result = window.video_view.result
    return get_driver_state(result) and result.driver.alert


def test_driver_view_shows_sounds_lists_and_seeks_to_an_alert(window, panel, wait_until, qtbot, grab_widget, clip_path):
    window.open_source(str(clip_path))
    wait_until(lambda: window.status_bar.state_label.text() == "Paused" and get_alert(window) == "microsleep")
    panel.alarm.play.assert_called()
    assert (grab_widget(window.video_view) == ALERT_COLOR[::-1]).all(axis=2).sum() > 2000
    _, (first_openness, *_, last_openness) = panel.plots.curves["Eye openness"].getData()
    assert first_openness > 0.8 and last_openness < 0.2

    event_list = panel.event_list
    wait_until(event_list.topLevelItemCount)
    (item,) = event_list.findItems("Microsleep", Qt.MatchFlag.MatchContains)
    qtbot.mouseClick(event_list.viewport(), Qt.MouseButton.LeftButton, pos=event_list.visualItemRect(item).center())
    wait_until(lambda: window.video_view.result.time_s < 0.6 and not get_alert(window))

    panel.mute_checkbox.click()
    panel.alarm.play.reset_mock()
    window.playback_toolbar.play_action.trigger()
    wait_until(lambda: get_alert(window))
    panel.alarm.play.assert_not_called()
    assert event_list.topLevelItemCount() == 1


def test_saved_events_equal_the_command_s_however_the_file_is_played(
    window, panel, wait_until, wait_for_analysis, clip_path, tmp_path, monkeypatch
):
    monitor = mvface.DriverMonitor()
    events = [
        event for result in mvface.track(clip_path) for event in monitor.update(result.faces, result.time_s).ended
    ]
    expected = [json.loads(event.to_json()) for event in events + monitor.finish()]
    window.open_source(str(clip_path))
    wait_until(lambda: window.video_view.result)
    window.playback_toolbar.play_action.trigger()
    for time_s in (2.9, 0.5, 2.5):
        window.playback_toolbar.seek(time_s)
        wait_until(lambda time_s=time_s: abs(window.video_view.result.time_s - time_s) < 0.05)
    wait_for_analysis()
    wait_until(lambda: get_alert(window) == "microsleep")  # although the closure was never played
    assert len(panel.plots.curves["Eye openness"].getData()[0]) > 70

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda _, title, *__: (str(tmp_path / title.split()[-1]), ""))
    window.driver.save_events()
    window.driver.save_report()
    assert [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()] == expected != []
    assert "Drowsiness detected" in (tmp_path / "report").read_text(encoding="utf-8")

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(clip_path), ""))
    window.driver.save_report()
    assert "it is the source" in window.banner.label.text()


def test_edited_thresholds_are_validated_and_applied(window, panel, wait_for_analysis, clip_path):
    window.open_source(str(clip_path))
    panel.thresholds_button.click()
    dialog = window.driver.settings_dialog
    dialog.spin_boxes["shut_below"].setValue(0.9)
    assert "must not exceed open_again_above" in dialog.error_label.text()
    dialog.spin_boxes["shut_below"].setValue(0.2)
    dialog.spin_boxes["sleep_s"].setValue(1.5)
    dialog.accept()
    wait_for_analysis()
    assert window.driver.options.settings == mvface.DriverSettings(sleep_s=1.5)
    assert {event.kind for event in window.driver.analysis.list_events()} == {"microsleep", "sleep"}


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_click_selects_the_driver(window, panel, wait_until, qtbot, tmp_path, portrait, is_mirrored):
    window.open_source(str(write_clip(tmp_path / "two.mp4", [np.hstack([portrait, portrait])] * 20)))
    if is_mirrored:
        window.display.mirror_action.trigger()
    view, session = window.video_view, window.tracking.session
    wait_until(lambda: view.result and view.result.index == 19 and get_driver_state(view.result))
    (passenger,) = (face for face in session.list_tracked_faces() if face is not view.result.faces[0])
    x, y = view.compute_viewport(view.result.size_px).map_points(passenger.landmarks, view.result.size_px)[30]
    qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(y)))
    wait_until(lambda: view.result.faces == [passenger])


def test_camera_is_monitored_live_and_forward_can_be_fixed(window, panel, fake_camera, wait_until):
    window.open_source("2")
    view = window.video_view
    wait_until(lambda: view.result and view.result.faces and get_driver_state(view.result))
    analysis = window.driver.analysis
    panel.set_forward_button.click()
    wait_until(lambda: view.result.driver.forward == window.driver.options.forward is not None)
    assert window.driver.analysis is analysis
    panel.set_forward_button.click()
    assert analysis.options.forward is None


def test_panel_fits_and_scales_from_4k_down_to_800x600(window, panel, wait_until):
    window.open_source("demo")
    wait_until(lambda: get_driver_state(window.video_view.result))
    controls, line_heights_px = (panel.driver_combo_box, panel.save_button, panel.mute_checkbox, panel.zone_diagram), []

    def is_laid_out(size):
        return (
            panel.width() == size.width()
            and panel.height() < 0.4 * size.height()
            and panel.plots.ci.layout.minimumWidth() <= panel.plots.width()
            and all(panel.rect().contains(control.geometry()) for control in controls)
            and all(control.width() >= control.sizeHint().width() for control in controls)
        )

    for size in (QSize(3840, 2160), QSize(1100, 700), QSize(800, 600)):
        window.resize(size)
        wait_until(lambda size=size: window.size() == size and is_laid_out(size))
        line_heights_px.append(panel.state_label.fontMetrics().height())
    assert line_heights_px[0] > 2.5 * line_heights_px[1]


def test_side_panel_needs_no_scrolling_at_800x600(window, wait_until):
    window.resize(800, 600)
    wait_until(lambda: window.settings_panel.height() < 600)
    assert window.settings_panel.widget().minimumSizeHint().height() <= window.settings_panel.height()


def test_full_screen_shows_only_the_image(window, panel, wait_until, qtbot):
    window.open_source("demo")
    wait_until(window.video_view.isVisible)
    window.display.side_panel_action.trigger()
    controls = [panel, window.settings_panel, window.playback_toolbar, window.menuBar(), window.statusBar()]
    controls += window.findChildren(QToolBar)
    qtbot.keyClick(window, Qt.Key.Key_F11)
    wait_until(lambda: window.video_view.size() == window.size())
    assert not any(control.isVisible() for control in controls)
    qtbot.keyClick(window, Qt.Key.Key_Escape)
    wait_until(lambda: all(control.isVisible() for control in controls))


def test_report_of_a_truncated_file_is_marked(window, panel, wait_for_analysis, tmp_path, demo_images):
    path = write_clip(tmp_path / "drive.mkv", demo_images[:60])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    window.open_source(str(path))
    wait_for_analysis()
    assert "Only part of the drive was analyzed" in window.driver.analysis.render_report()


def test_file_at_a_url_is_analyzed_once(window, panel, wait_until, demo_images, tmp_path):
    write_clip(tmp_path / "KEY.mkv", [demo_images[0]] * 40 + [demo_images[15]] * 50)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        window.open_source(f"http://127.0.0.1:{server.server_port}/KEY.mkv")
        wait_until(lambda: window.driver.analysis.completeness.is_complete)
        server.shutdown()
    assert [event.kind for event in window.driver.analysis.list_events()] == ["microsleep"]
