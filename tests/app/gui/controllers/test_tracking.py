import threading

import cv2
import numpy as np
import pytest
from support import write_clip

from mvface.app.gui.state import session
from mvface.driver.result import get_driver_state
from mvface.rendering.layers import DEFAULT_LAYERS
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig


def test_settings_apply_immediately_and_persist(window, create_window, wait_until, tmp_path, portrait):
    panel, view = window.settings_panel, window.video_view
    window.open_source(str(write_clip(tmp_path / "two.mp4", [np.hstack([portrait, portrait])] * 2)))
    wait_until(lambda: window.status_bar.state_label.text().startswith("Paused"))
    assert len(view.result.faces) == 1
    panel.max_faces_spin_box.setValue(2)
    wait_until(lambda: len(view.result.faces) == 2)
    panel.method_combo_box.setCurrentText("Cascade only")
    panel.smoothing_slider.setValue(0)
    panel.layer_checkboxes["numbers"].click()
    window.close()

    reopened = create_window()
    assert reopened.preferences.get_tracker_config() == TrackerConfig(method="smr", max_faces=2, smoothing=0)
    assert reopened.video_view.layers == DEFAULT_LAYERS | {"numbers"}
    assert reopened.settings_panel.max_faces_spin_box.value() == 2


def test_still_image_is_tracked_again_when_a_setting_changes(window, wait_until, tmp_path, portrait):
    path, view = tmp_path / "two.png", window.video_view
    cv2.imwrite(path, np.hstack([portrait, portrait]))
    window.open_source(str(path))
    wait_until(lambda: view.result and window.tracking.session.state.has_ended)
    assert len(view.result.faces) == 2  # max_faces does not apply to a still image
    window.display.driver_action.trigger()
    wait_until(lambda: get_driver_state(view.result))


@pytest.mark.parametrize("blocked_step", ["open_source", "open_pipeline"])
def test_setting_changed_while_the_source_opens_is_applied(
    window, wait_until, tmp_path, portrait, monkeypatch, blocked_step
):
    has_started, may_continue = threading.Event(), threading.Event()
    original_step = getattr(session, blocked_step)

    def run_blocked_step(*arguments, **options):
        has_started.set()
        may_continue.wait(60)
        return original_step(*arguments, **options)

    monkeypatch.setattr(session, blocked_step, run_blocked_step)
    window.open_source(str(write_clip(tmp_path / "two.mp4", [np.hstack([portrait, portrait])] * 12)))
    wait_until(has_started.is_set)
    window.settings_panel.max_faces_spin_box.setValue(2)
    may_continue.set()
    wait_until(lambda: window.video_view.result and window.video_view.result.index == 11)
    assert len(window.video_view.result.faces) == 2


def test_driver_view_uses_the_driver_monitoring_config(playing_window):
    tracker = playing_window.tracking.session.state.pipeline.tracker
    playing_window.settings_panel.max_faces_spin_box.setValue(9)
    playing_window.display.driver_action.trigger()
    assert tracker.config == DEFAULT_CONFIG.for_driver_monitoring()
    playing_window.display.driver_action.trigger()
    assert tracker.config == TrackerConfig(max_faces=9)
    assert playing_window.tracking.session.state.driver_analysis is None
