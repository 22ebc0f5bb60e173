"""Fixtures that drive the real window. Only the camera and the user's directories are replaced."""

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QSettings, QStandardPaths
from support import FakeVideoCapture, list_pipeline_threads

from mvface.app.gui.controllers import source_selection
from mvface.app.gui.main_window import MainWindow
from mvface.sources.devices.camera import Camera

TIMEOUT_MS = 60_000  # the first test may have to compile the kernels


@pytest.fixture
def wait_until(qtbot):
    """Runs the Qt event loop until a condition is true."""
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    directory = tmp_path / "Videos"
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(directory))
    return directory


@pytest.fixture
def list_outputs(output_directory):
    return lambda pattern: sorted(output_directory.glob(pattern))


@pytest.fixture
def settings_path(tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    path = tmp_path / "settings" / "mvface" / "mvface.ini"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def create_window(qtbot, wait_until, settings_path, output_directory, monkeypatch):
    monkeypatch.setattr(source_selection, "list_cameras", list)
    windows = []

    def create_window():
        window = MainWindow()
        windows.append(window)
        with qtbot.waitActive(window):
            window.show()
        return window

    yield create_window
    for window in windows:
        window.close()
    wait_until(lambda: not list_pipeline_threads())


@pytest.fixture
def window(create_window):
    return create_window()


@pytest.fixture
def playing_window(window, wait_until):
    """The window, playing the demo clip."""
    window.open_source("demo")
    wait_until(lambda: window.video_view.result and window.video_view.result.index >= 2)
    return window


@pytest.fixture
def paused_window(playing_window, qtbot, wait_until):
    """The window, paused on frame 30 of the demo clip."""
    playing_window.playback_toolbar.play_action.trigger()
    qtbot.wait(200)
    playing_window.playback_toolbar.position_slider.setValue(1001)
    wait_until(lambda: playing_window.video_view.result.index == 30)
    return playing_window


@pytest.fixture
def fake_camera(create_window, portrait, monkeypatch):
    camera = FakeVideoCapture(portrait)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    monkeypatch.setattr(source_selection, "list_cameras", lambda: [Camera(2, "Front"), Camera(4, "Desk & Co")])
    return camera


@pytest.fixture
def grab_widget():
    """Returns a widget's pixels as a BGR image."""

    def grab_widget(widget):
        image = widget.grab().toImage()
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]

    return grab_widget
