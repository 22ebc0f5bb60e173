import pytest
from PySide6.QtCore import QPoint, Qt
from support import write_clip

from mvface.geometry.pose_regions import RIGHT
from mvface.sources.time_range import FULL_RANGE, TimeRange


def test_space_key_pauses_and_resumes(playing_window, qtbot, wait_until):
    view = playing_window.video_view
    qtbot.keyClick(view, Qt.Key.Key_Space)
    wait_until(lambda: playing_window.status_bar.state_label.text() == "Paused")
    qtbot.wait(200)
    paused_index = view.result.index
    qtbot.wait(300)
    assert view.result.index == paused_index
    qtbot.keyClick(view, Qt.Key.Key_Space)
    wait_until(lambda: view.result.index > paused_index)


def test_step_actions_move_by_one_frame(paused_window, wait_until):
    toolbar, view = paused_window.playback_toolbar, paused_window.video_view
    toolbar.step_forward_action.trigger()
    wait_until(lambda: view.result.index == 31)
    toolbar.step_back_action.trigger()
    wait_until(lambda: view.result.index == 30)
    toolbar.step_back_action.trigger()
    wait_until(lambda: view.result.index == 29)
    assert view.result.time_s == pytest.approx(29 / 30)


def test_slider_click_seeks_and_updates_the_region_map(paused_window, qtbot, wait_until):
    slider, view = paused_window.playback_toolbar.position_slider, paused_window.video_view
    qtbot.mouseClick(slider, Qt.MouseButton.LeftButton, pos=QPoint(round(slider.width() * 0.375), slider.height() // 2))
    wait_until(lambda: view.result.time_s > 2)
    assert view.result.time_s == pytest.approx(3, abs=0.15)
    assert paused_window.settings_panel.region_map.active_regions == {RIGHT}


def test_playback_pauses_at_the_end_unless_looping(window, wait_until, tmp_path, demo_images):
    view = window.video_view
    window.open_source(str(write_clip(tmp_path / "short.mp4", demo_images[:8])))
    wait_until(lambda: window.status_bar.state_label.text() == "Paused" and view.result.index == 7)
    window.playback_toolbar.loop_action.trigger()
    window.playback_toolbar.play_action.trigger()
    for _ in range(2):
        wait_until(lambda: view.result.index < 4)
        wait_until(lambda: view.result.index >= 4)
    assert not window.tracking.session.state.playback.is_paused


def test_mark_on_the_wrong_side_of_the_other_clears_it_and_a_new_source_clears_both(paused_window, wait_until):
    toolbar, view = paused_window.playback_toolbar, paused_window.video_view
    toolbar.mark_end_action.trigger()
    toolbar.step_forward_action.trigger()
    wait_until(lambda: view.result.index == 31)
    toolbar.mark_start_action.trigger()
    assert toolbar.marked_range == TimeRange(view.result.time_s)
    paused_window.open_source("demo")
    assert toolbar.marked_range == FULL_RANGE
