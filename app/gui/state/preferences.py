"""Reads and writes the settings that persist between runs."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QObject, QSettings, Signal

from mvface.alignment.method import Method
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preference_keys import PreferenceKey
from mvface.sources.devices.camera_mode import CameraMode
from mvface.sources.factory import DEMO_NAMES, resolve_source
from mvface.tracking.config import TrackerConfig
from mvface.utils.urls import redact_url

MAX_FACE_COUNT = 16
MAX_SMOOTHING = 3.0
_MAX_RECENT_SOURCES = 8


class Preferences(QObject):
    """The user's mvface.ini. Use it from the GUI thread only.

    Attributes:
        changed: Emitted with the `PreferenceKey` whose value changed.
    """

    changed = Signal(PreferenceKey)

    def __init__(self) -> None:
        super().__init__()
        self._settings = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "mvface", "mvface")

    def get_value[T](self, key: PreferenceKey[T]) -> T:
        """Return the stored value of `key`, or its default."""
        return cast(T, self._settings.value(key.path, key.default, type(key.default)))

    def set_value[T](self, key: PreferenceKey[T], value: T) -> None:
        """Store `value` under `key`, and emit `changed` if it differs from the current value."""
        if value != self.get_value(key):
            self._settings.setValue(key.path, value)
            self.changed.emit(key)

    def get_tracker_config(self) -> TrackerConfig:
        """Return the stored tracker settings. Invalid values in a manually edited file are clamped or ignored."""
        method = self.get_value(preference_keys.METHOD)
        return TrackerConfig(
            method=method if method in list(Method) else preference_keys.METHOD.default,
            max_faces=max(1, min(MAX_FACE_COUNT, self.get_value(preference_keys.MAX_FACES))),
            smoothing=max(0.0, min(MAX_SMOOTHING, self.get_value(preference_keys.SMOOTHING))),
        )

    def get_layers(self) -> frozenset[str]:
        """Return the keys of the enabled overlay layers."""
        return frozenset(layer_key for layer_key, key in preference_keys.SHOW_LAYER.items() if self.get_value(key))

    def get_output_layers(self) -> frozenset[str] | None:
        """Return the layers to draw into saved files, or None to save them without an overlay."""
        return self.get_layers() if self.get_value(preference_keys.SAVE_WITH_OVERLAY) else None

    def get_camera_mode(self) -> CameraMode:
        """Return the resolution and frame rate to request from a camera."""
        return CameraMode(
            self.get_value(preference_keys.CAMERA_WIDTH_PX),
            self.get_value(preference_keys.CAMERA_HEIGHT_PX),
            self.get_value(preference_keys.CAMERA_RATE_HZ),
        )

    def set_camera_mode(self, mode: CameraMode) -> None:
        """Store the resolution and frame rate of `mode`."""
        self.set_value(preference_keys.CAMERA_WIDTH_PX, mode.width_px)
        self.set_value(preference_keys.CAMERA_HEIGHT_PX, mode.height_px)
        self.set_value(preference_keys.CAMERA_RATE_HZ, mode.rate_hz)

    def add_recent_source(self, source_name: str) -> None:
        """Put `source_name` first in the recent list, except a camera, the demo or a URL that may hold credentials."""
        location = resolve_source(source_name)
        if isinstance(location, int) or source_name in DEMO_NAMES:
            return
        if isinstance(location, str) and redact_url(location) != location:
            return
        entry = str(location.absolute()) if isinstance(location, Path) else location
        other_entries = [other for other in self.get_value(preference_keys.RECENT_SOURCES) if other != entry]
        self.set_value(preference_keys.RECENT_SOURCES, [entry, *other_entries][:_MAX_RECENT_SOURCES])
