"""Camera capture and enumeration. OpenCV is imported on first use, because importing it requires libGL."""

import itertools
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from mvface.errors import SourceError
from mvface.sources.base import Frame, Source
from mvface.sources.devices.camera_mode import CameraMode

# Each backend numbers the cameras differently, so one backend both lists and opens them. On Windows, Media Foundation
# omits virtual cameras and can take 20 s to open one.
_BACKEND_BY_PLATFORM = {"win32": "CAP_DSHOW", "darwin": "CAP_AVFOUNDATION"}
_V4L_READ_TIMEOUT_S = 3
_FIRST_FRAME_TIMEOUT_S = 5.0  # DirectShow and AVFoundation fail a read after 1 s, which is less than many cameras need
_RETRY_INTERVAL_S = 0.05
_PERMISSION_TIMEOUT_S = 60.0
_MIN_RATE_WINDOW_FRAMES = 5
_RATE_WINDOW_FRAMES = 30
_MIN_EXPECTED_RATE_RATIO = 0.6
_WARM_UP_FRAME_COUNT = 5  # the first frames arrive in a burst, or slowly while the exposure adapts
_MAX_MEASUREMENT_S = 2.0

_logger = logging.getLogger("mvface")


class Camera(NamedTuple):
    """A connected camera: its device index and its display name."""

    device_index: int
    name: str


class CameraSource(Source):
    """Frames from camera `index`, timestamped on arrival. The driver selects the supported mode nearest to `mode`.

    After the first few frames `rate_hz` is measured, because drivers report the requested or the maximum rate.
    """

    is_live = True

    def __init__(self, index: int, mode: CameraMode | None = None) -> None:
        self.name = f"camera {index}"
        self._mode = mode or CameraMode()
        self._is_mode_explicit = mode is not None
        self._interrupted = threading.Event()
        self._arrival_times_s: deque[float] = deque(maxlen=_RATE_WINDOW_FRAMES)
        cv2 = _import_opencv(f"open {self.name}")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # otherwise the backend logs each failure
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(_V4L_READ_TIMEOUT_S))
        if _get_backend_name() == "CAP_AVFOUNDATION":
            _request_macos_permission(self.name)
        self._capture = cv2.VideoCapture(index, getattr(cv2, _get_backend_name()))
        if not self._capture.isOpened():
            raise SourceError(f"cannot open {self.name}: it is not connected, is in use, or access is denied")
        for property_id, value in _list_mode_properties(cv2, self._mode):
            self._capture.set(property_id, value)
        reported_rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = reported_rate_hz if reported_rate_hz > 0 else self._mode.rate_hz

    def read_frames(self) -> Iterator[Frame]:
        image = self._wait_for_first_image()
        origin_s = now_s = time.perf_counter()
        for index in itertools.count():
            if self._interrupted.is_set():
                return
            if image is None:
                cause = "has stopped sending frames" if index else "sends no frames; another program may be using it"
                raise SourceError(f"{self.name} {cause}")
            if index == 0 and self._is_mode_explicit:
                self._check_size(image)
            self._measure_rate(index, now_s)
            yield Frame(index, now_s - origin_s, image)
            image = self._read_image()
            now_s = time.perf_counter()

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._capture.release()

    def _wait_for_first_image(self) -> np.ndarray | None:
        deadline_s = time.perf_counter() + _FIRST_FRAME_TIMEOUT_S
        while (image := self._read_image()) is None:
            if time.perf_counter() >= deadline_s or self._interrupted.wait(_RETRY_INTERVAL_S):
                break
        return image

    def _read_image(self) -> np.ndarray | None:
        if (
            _get_backend_name() == "CAP_DSHOW"
        ):  # after a timeout, its `read` reports success and returns an unwritten buffer
            succeeded, image = self._capture.retrieve() if self._capture.grab() else (False, None)
        else:
            succeeded, image = self._capture.read()
        if not succeeded or image is None:
            return None
        return image if image.ndim == 3 else np.dstack([image] * 3)  # DirectShow does not convert monochrome formats

    def _check_size(self, image: np.ndarray) -> None:
        size_px, requested_size_px = image.shape[1::-1], self._mode[:2]
        if size_px != requested_size_px:
            _logger.warning("%s delivers %dx%d instead of %dx%d", self.name, *size_px, *requested_size_px)

    def _measure_rate(self, index: int, arrival_s: float) -> None:
        times_s = self._arrival_times_s
        times_s.append(arrival_s)
        if len(times_s) >= _MIN_RATE_WINDOW_FRAMES:
            self.rate_hz = (len(times_s) - 1) / (times_s[-1] - times_s[0])
        if index == _RATE_WINDOW_FRAMES and self.rate_hz < _MIN_EXPECTED_RATE_RATIO * self._mode.rate_hz:
            _logger.warning("%s delivers %.0f fps instead of %.0f", self.name, self.rate_hz, self._mode.rate_hz)


def list_cameras() -> list[Camera]:
    """Return the connected cameras, sorted by device index. Raises `SourceError` if OpenCV cannot be imported."""
    backend = getattr(_import_opencv("list the cameras"), _get_backend_name())
    from cv2_enumerate_cameras import enumerate_cameras  # deferred: it imports OpenCV

    return sorted(Camera(camera.index, camera.name) for camera in enumerate_cameras(backend))


def measure_camera_mode(index: int, mode: CameraMode | None = None) -> CameraMode:
    """Open camera `index` in `mode`, and return the resolution and frame rate that it delivers."""
    with closing(CameraSource(index, mode)) as source:
        frames = itertools.islice(source.read_frames(), _WARM_UP_FRAME_COUNT, _RATE_WINDOW_FRAMES)
        first = next(frames)
        for last in frames:
            if last.time_s - first.time_s >= _MAX_MEASUREMENT_S:
                break
    return CameraMode(*last.size_px, (last.index - first.index) / (last.time_s - first.time_s))


def _get_backend_name() -> str:
    return _BACKEND_BY_PLATFORM.get(sys.platform, "CAP_V4L2")


def _import_opencv(action: str) -> Any:
    try:
        import cv2
    except ImportError as error:
        message = f"cannot {action}: OpenCV failed to load ({error})"
        if sys.platform == "linux":
            message += ". It requires libGL and GLib; on Debian or Ubuntu, run: sudo apt install libgl1 libglib2.0-0"
        raise SourceError(message) from error
    return cv2


def _list_mode_properties(cv2: Any, mode: CameraMode) -> list[tuple[int, float]]:
    """Return the capture properties that select `mode`, in the order that the backend requires."""
    compression = (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw 720p exceeds USB 2 bandwidth
    size_and_rate = [
        (cv2.CAP_PROP_FRAME_WIDTH, mode.width_px),
        (cv2.CAP_PROP_FRAME_HEIGHT, mode.height_px),
        (cv2.CAP_PROP_FPS, mode.rate_hz),
    ]
    # DirectShow resets the format at every later setting. V4L2 limits the size and the rate to the current format's.
    return [*size_and_rate, compression] if _get_backend_name() == "CAP_DSHOW" else [compression, *size_and_rate]


def _request_macos_permission(camera_name: str) -> None:
    """Ask for camera access if necessary, and wait for the answer. OpenCV asks too, but fails without waiting."""
    import AVFoundation

    device_class, media_type = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
    if device_class.authorizationStatusForMediaType_(media_type) == AVFoundation.AVAuthorizationStatusNotDetermined:
        answered = threading.Event()
        device_class.requestAccessForMediaType_completionHandler_(media_type, lambda _: answered.set())
        if not answered.wait(_PERMISSION_TIMEOUT_S):
            raise SourceError(f"cannot open {camera_name}: the request for camera access was not answered")
    if device_class.authorizationStatusForMediaType_(media_type) != AVFoundation.AVAuthorizationStatusAuthorized:
        raise SourceError(
            f"cannot open {camera_name}: access is denied; allow it in System Settings > Privacy & Security > Camera"
        )
