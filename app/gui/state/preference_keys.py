"""The keys of mvface.ini and their defaults. Users' files contain these keys, so they must never change."""

from dataclasses import dataclass

from mvface.rendering.layers import LAYERS
from mvface.sources.devices.camera_mode import CameraMode
from mvface.tracking.config import DEFAULT_CONFIG

_DEFAULT_CAMERA_MODE = CameraMode()


@dataclass(frozen=True, eq=False)
class PreferenceKey[T]:
    """One stored setting: its `path` in the file, and its `default`, which also determines its type."""

    path: str
    default: T


METHOD = PreferenceKey("tracking/method", DEFAULT_CONFIG.method)
MAX_FACES = PreferenceKey("tracking/max_faces", DEFAULT_CONFIG.max_faces)
SMOOTHING = PreferenceKey("tracking/smoothing", DEFAULT_CONFIG.smoothing)

SHOW_LAYER = {layer.key: PreferenceKey(f"overlay/{layer.key}", layer.is_default) for layer in LAYERS}

MIRROR_CAMERAS = PreferenceKey("view/mirror_cameras", True)
MIRROR_OTHER_SOURCES = PreferenceKey("view/mirror_others", False)
SHOW_SIDE_PANEL = PreferenceKey("view/side_panel", True)
WINDOW_GEOMETRY = PreferenceKey("view/geometry", "")  # hexadecimal

SHOW_DRIVER_VIEW = PreferenceKey("driver/shown", False)
SHOW_SIDE_PANEL_IN_DRIVER_VIEW = PreferenceKey("driver/side_panel", False)
MUTE_ALARM = PreferenceKey("driver/muted", False)

SAVE_WITH_OVERLAY = PreferenceKey("recording/with_overlay", True)
RECORD_MICROPHONE = PreferenceKey("recording/microphone", False)

LAST_CAMERA_NAME = PreferenceKey("camera/last_name", "")
LAST_CAMERA_INDEX = PreferenceKey("camera/last_number", 0)
CAMERA_WIDTH_PX = PreferenceKey("camera/width_px", _DEFAULT_CAMERA_MODE.width_px)
CAMERA_HEIGHT_PX = PreferenceKey("camera/height_px", _DEFAULT_CAMERA_MODE.height_px)
CAMERA_RATE_HZ = PreferenceKey("camera/rate_hz", _DEFAULT_CAMERA_MODE.rate_hz)

RECENT_SOURCES = PreferenceKey[list[str]]("sources/recent", [])
LOOP_PLAYBACK = PreferenceKey("sources/loop", False)
