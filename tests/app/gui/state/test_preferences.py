import shutil
from pathlib import Path

from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import MAX_FACE_COUNT, Preferences
from mvface.rendering.layers import DEFAULT_LAYERS
from mvface.sources.devices.camera import CameraMode
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig

# A settings file as the first release wrote it, with a non-default value for every key. Never regenerate it.
FORMAT_1_PATH = Path(__file__).with_name("format_1.ini")


def test_format_1_settings_file_restores_every_setting(settings_path, create_window, fake_camera):
    shutil.copy(FORMAT_1_PATH, settings_path)
    window = create_window()
    preferences = window.preferences
    assert preferences.get_tracker_config() == TrackerConfig(method="smr", max_faces=3, smoothing=0.5)
    assert preferences.get_camera_mode() == CameraMode(640, 480, 15.0)
    assert preferences.get_output_layers() is None
    assert preferences.get_value(preference_keys.MIRROR_CAMERAS) is False
    assert preferences.get_value(preference_keys.RECENT_SOURCES) == ["/videos/drive, été.mp4", "/videos/interview.mkv"]
    assert preferences.get_value(preference_keys.LAST_CAMERA_INDEX) == 4
    assert window.sources.find_default_camera().name == "Desk & Co"
    format_1_layers = {"points", "contours", "box", "label", "axes", "signals", "numbers"}
    assert format_1_layers <= window.settings_panel.layer_checkboxes.keys()
    assert window.video_view.layers & format_1_layers == {"numbers"}
    assert window.video_view.is_mirrored
    assert not window.settings_panel.isVisible()
    assert window.driver_panel.isVisible() and window.driver_panel.mute_checkbox.isChecked()
    assert window.playback_toolbar.loop_action.isChecked()
    assert (window.width(), window.height()) == (720, 560)


def test_format_2_settings_file_restores_every_setting(qapp, settings_path):
    shutil.copy(FORMAT_1_PATH.with_name("format_2.ini"), settings_path)  # version 0.2.0 wrote it
    preferences = Preferences()
    assert preferences.get_tracker_config() == TrackerConfig(method="smr", max_faces=3, smoothing=0.5)
    assert preferences.get_camera_mode() == CameraMode(640, 480, 15.0)
    assert preferences.get_layers() == {"action-units", "numbers", "person-colors"}
    assert preferences.get_value(preference_keys.RECENT_SOURCES)[0] == "/videos/drive, été.mp4"
    for key in vars(preference_keys).values():
        if isinstance(key, preference_keys.PreferenceKey):
            assert preferences.get_value(key) != key.default, key.path


def test_missing_settings_file_gives_the_defaults(qapp, settings_path):
    preferences = Preferences()
    assert preferences.get_tracker_config() == DEFAULT_CONFIG
    assert preferences.get_output_layers() == DEFAULT_LAYERS
    assert preferences.get_camera_mode() == CameraMode()


def test_invalid_tracker_settings_are_clamped_or_ignored(qapp, settings_path):
    settings_path.write_text("[tracking]\nmethod=unknown\nmax_faces=999\nsmoothing=-1\n")
    assert Preferences().get_tracker_config() == TrackerConfig(max_faces=MAX_FACE_COUNT, smoothing=0)
