"""The actions and menus that select a source: a camera, a file, a stream, a recent source or the demo."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.widgets.actions import create_action, set_icon
from mvface.sources.devices.camera import Camera, list_cameras
from mvface.sources.devices.camera_mode import CameraMode
from mvface.sources.factory import DEMO, DRIVER_DEMO, is_file_url
from mvface.sources.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from mvface.utils.urls import redact_url

_RESOLUTIONS_PX = ((640, 480), (1280, 720), (1920, 1080))
_FRAME_RATES_HZ = (15.0, 30.0, 60.0)


class SourceSelectionController(QObject):
    """Owns the Source menu's actions.

    Attributes:
        source_selected: Emitted with the name of the source to open.
        camera_index: The index of the open camera, or None if the source is not a camera.
    """

    source_selected = Signal(str)

    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self.camera_index: int | None = None
        self.open_file_action = create_action(
            window, "&Open file…", "Ctrl+O", "Open a video or an image", self._prompt_for_file, "open"
        )
        self.open_stream_action = create_action(
            window, "Open &stream…", "Ctrl+U", "Open a network stream", self._prompt_for_url, "stream"
        )
        self.demo_action = create_action(
            window, "Play the &demo", "Ctrl+D", "A short synthetic clip", partial(self.source_selected.emit, DEMO)
        )
        self.driver_demo_action = create_action(
            window, "Play the d&river demo", callback=partial(self.source_selected.emit, DRIVER_DEMO)
        )
        self.camera_menu = QMenu("&Camera", window)
        self.recent_menu = QMenu("&Recent", window)
        set_icon(self.camera_menu.menuAction(), "camera", window)
        self.camera_menu.menuAction().setToolTip("Select a camera, its resolution and its frame rate")
        # Populated on demand, so that cameras connected after startup are listed.
        self.camera_menu.aboutToShow.connect(self._populate_camera_menu)
        self.recent_menu.aboutToShow.connect(self._populate_recent_menu)

    def find_default_camera(self) -> Camera | None:
        """Return the last camera used if it is connected, otherwise the first camera, or None if there is none."""
        last_name = self._preferences.get_value(preference_keys.LAST_CAMERA_NAME)
        last_index = self._preferences.get_value(preference_keys.LAST_CAMERA_INDEX)
        cameras = list_cameras()
        # Indices are not stable, so they only distinguish between cameras with the same name.
        name_matches = [camera for camera in cameras if camera.name == last_name]
        exact_matches = [camera for camera in name_matches if camera.device_index == last_index]
        return next(iter(exact_matches or name_matches or cameras), None)

    def save_to_history(self, source_name: str) -> None:
        """Store `source_name` as a recent source or as the last camera. Call this after its first frame."""
        self._preferences.add_recent_source(source_name)
        if self.camera_index is None:
            return
        for camera in list_cameras():
            if camera.device_index == self.camera_index:
                self._preferences.set_value(preference_keys.LAST_CAMERA_NAME, camera.name)
                self._preferences.set_value(preference_keys.LAST_CAMERA_INDEX, camera.device_index)

    def _prompt_for_file(self) -> None:
        recent_sources = self._preferences.get_value(preference_keys.RECENT_SOURCES)
        directory = next((str(Path(entry).parent) for entry in recent_sources if "://" not in entry), "")
        patterns = " ".join(f"*{suffix}" for suffix in VIDEO_SUFFIXES + IMAGE_SUFFIXES)
        filters = f"Videos and images ({patterns});;All files (*)"
        path, _ = QFileDialog.getOpenFileName(self._window, "Open file", directory, filters)
        if path:
            self.source_selected.emit(path)

    def _prompt_for_url(self) -> None:
        prompt = "Stream URL, such as rtsp://camera.local/live or http://camera.local/video.mjpg:"
        url, is_accepted = QInputDialog.getText(self._window, "Open stream", prompt)
        if is_accepted and (url := url.strip()):
            self.source_selected.emit(url if "://" in url or is_file_url(url) else f"http://{url}")

    def _populate_camera_menu(self) -> None:
        menu = self.camera_menu
        menu.clear()
        for camera in list_cameras():
            action = _add_menu_item(menu, camera.name, partial(self.source_selected.emit, str(camera.device_index)))
            action.setCheckable(True)
            action.setChecked(camera.device_index == self.camera_index)
        if menu.isEmpty():
            menu.addAction("No camera found").setEnabled(False)
        mode = self._preferences.get_camera_mode()
        menu.addSection("Resolution")
        for width_px, height_px in _RESOLUTIONS_PX:
            self._add_mode_item(f"{width_px}x{height_px}", mode._replace(width_px=width_px, height_px=height_px))
        menu.addSection("Frame rate")
        for rate_hz in _FRAME_RATES_HZ:
            self._add_mode_item(f"{rate_hz:.0f} fps", mode._replace(rate_hz=rate_hz))

    def _add_mode_item(self, text: str, mode: CameraMode) -> None:
        action = _add_menu_item(self.camera_menu, text, partial(self._select_camera_mode, mode))
        action.setCheckable(True)
        action.setChecked(mode == self._preferences.get_camera_mode())

    def _select_camera_mode(self, mode: CameraMode) -> None:
        self._preferences.set_camera_mode(mode)
        if self.camera_index is not None:
            self.source_selected.emit(str(self.camera_index))

    def _populate_recent_menu(self) -> None:
        menu = self.recent_menu
        menu.clear()
        recent_sources = self._preferences.get_value(preference_keys.RECENT_SOURCES)
        for source_name in recent_sources:
            label = redact_url(source_name) if "://" in source_name else source_name  # 0.2.0 stored paths in URLs
            _add_menu_item(menu, label, partial(self.source_selected.emit, source_name))
        menu.addSeparator()
        clear_list = partial(self._preferences.set_value, preference_keys.RECENT_SOURCES, [])
        _add_menu_item(menu, "Clear list", clear_list).setEnabled(bool(recent_sources))


def _add_menu_item(menu: QMenu, text: str, callback: Callable[[], None]) -> QAction:
    action = menu.addAction(text.replace("&", "&&"))  # a single ampersand would mark a mnemonic
    action.triggered.connect(lambda: callback())
    return action
