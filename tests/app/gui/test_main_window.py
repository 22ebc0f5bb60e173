import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QPushButton
from support import list_pipeline_threads, serve_mjpeg, write_clip

from mvface.app.gui.state import preference_keys
from mvface.app.gui.widgets.notifications import format_error
from mvface.errors import SourceError
from mvface.sources.factory import open_source


def test_window_without_camera_offers_the_demo(window, qtbot, wait_until):
    window.open_default_camera()
    placeholder = window.placeholder
    assert placeholder.isVisible() and "No camera" in placeholder.label.text()
    (demo_button,) = (button for button in placeholder.findChildren(QPushButton) if "demo" in button.text())
    qtbot.mouseClick(demo_button, Qt.MouseButton.LeftButton)
    assert placeholder.label.text().startswith(("Opening", "Preparing the tracker"))
    wait_until(lambda: "fps" in window.status_bar.metric_labels["format"].text())
    assert window.video_view.isVisible() and window.status_bar.state_label.text() == "Tracking 1 face"


def test_dropping_a_file_replaces_the_source_and_ends_its_threads(playing_window, wait_until, tmp_path, portrait):
    window, previous_threads = playing_window, list_pipeline_threads()
    path = write_clip(tmp_path / "small clip.mp4", [portrait[::2, ::2]] * 30)
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    button, modifiers = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime_data, button, modifiers))
    wait_until(lambda: window.video_view.result and window.video_view.isVisible())
    assert window.video_view.result.image.shape == (240, 320, 3)
    assert window.preferences.get_value(preference_keys.RECENT_SOURCES) == [str(path)]
    assert previous_threads
    wait_until(lambda: not any(thread.is_alive() for thread in previous_threads))


def test_unreadable_file_is_reported_as_plain_text(playing_window, wait_until, tmp_path):
    window, path = playing_window, tmp_path / "<b>notes.mp4"
    path.write_text("not a video")
    with pytest.raises(SourceError) as expected:
        open_source(path)
    window.open_source(str(path))
    label = window.placeholder.label
    wait_until(lambda: label.text() == format_error(expected.value))
    assert window.tracking.session.state.has_ended
    assert str(path) in label.text() and label.textFormat() == Qt.TextFormat.PlainText
    assert not window.recording.record_action.isEnabled() and not window.playback_toolbar.isVisible()


def test_disconnected_stream_is_reported(window, wait_until, portrait):
    with serve_mjpeg(portrait, seconds=2) as address:
        window.open_source(f"http://{address}/video")
        wait_until(window.banner.isVisible)
    assert address in window.banner.label.text()
    assert window.status_bar.state_label.text() == "Waiting for the source"


def test_error_shows_a_name_as_it_is(window, wait_until, tmp_path, monkeypatch, demo_images):
    monkeypatch.chdir(tmp_path)
    path = write_clip(tmp_path / "trunc.mkv", demo_images[:60])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    window.open_source(path.name)
    wait_until(window.banner.isVisible)
    assert "trunc.mkv is truncated" in window.banner.label.text()


def test_shortcuts_work_after_a_click_on_the_face_count(playing_window, qtbot):
    spin_box, state = playing_window.settings_panel.max_faces_spin_box, playing_window.tracking.session.state
    spin_box.setFocus()
    spin_box.stepUp()
    qtbot.keyClick(spin_box, Qt.Key.Key_Space)
    assert spin_box.text() == "2" and state.is_paused
    qtbot.keyClick(spin_box, Qt.Key.Key_3)
    assert playing_window.preferences.get_value(preference_keys.MAX_FACES) == 3


def test_full_screen_hides_messages_but_not_errors(paused_window, qtbot, wait_until):
    window = paused_window
    window.recording.snapshot_action.trigger()
    assert window.banner.isVisible()
    qtbot.keyClick(window, Qt.Key.Key_F11)
    wait_until(lambda: window.video_view.size() == window.size())
    window.recording.snapshot_action.trigger()
    assert not window.banner.isVisible()
    window.banner.show_error("The disk is full.")
    assert window.banner.isVisible()


def test_status_bar_says_when_faces_are_left_out(window, wait_until, tmp_path, portrait):
    window.open_source(str(write_clip(tmp_path / "two.mp4", [np.hstack([portrait] * 2)] * 2)))
    label = window.status_bar.state_label
    wait_until(lambda: label.text() == "Paused; more faces are in view: raise Faces")
    window.settings_panel.max_faces_spin_box.setValue(2)
    wait_until(lambda: len(window.video_view.result.faces) == 2 and "more faces" not in label.text())
