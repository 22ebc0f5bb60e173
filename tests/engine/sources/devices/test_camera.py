"""Cameras, against fakes of OpenCV's three backends that run on a simulated clock."""

import itertools
import sys
import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import FakeVideoCapture

from mvface.errors import SourceError
from mvface.sources.devices import camera
from mvface.sources.devices.camera_mode import CameraMode

MJPG, YUY2 = cv2.VideoWriter.fourcc(*"MJPG"), cv2.VideoWriter.fourcc(*"YUY2")
NOT_DETERMINED, RESTRICTED, DENIED, AUTHORIZED = range(4)
IMAGE = np.full((4, 4, 3), 99, np.uint8)


class FakeWebcam(FakeVideoCapture):
    """A USB 2 webcam. It delivers 720p at 30 fps as MJPG and at 8 fps as YUY2, from `startup_s` on."""

    timeout_s = 1

    def __init__(self):
        super().__init__(IMAGE)
        self.properties = {cv2.CAP_PROP_FOURCC: YUY2, cv2.CAP_PROP_FRAME_WIDTH: 640}
        self.now_s = self.startup_s = 0
        self.exposure_s = 0

    def __call__(self, device_index, backend):
        assert backend == getattr(cv2, self.backend)
        return super().__call__(device_index, backend)

    def get_max_rate_hz(self):
        is_compressed = self.properties[cv2.CAP_PROP_FOURCC] == MJPG
        return 30 if is_compressed or self.properties[cv2.CAP_PROP_FRAME_WIDTH] == 640 else 8

    def read(self):
        if self.startup_s > self.now_s + self.timeout_s:
            self.now_s += self.timeout_s
            return False, None
        rate_hz = min(self.properties[cv2.CAP_PROP_FPS], self.get_max_rate_hz())
        self.now_s = max(self.now_s, self.startup_s) + max(1 / rate_hz, self.exposure_s)
        return True, self.image


class FakeDirectShow(FakeWebcam):
    """Any other setting resets the format, `get` returns the requested rate, and `read` hides a timeout."""

    backend = "CAP_DSHOW"

    def set(self, name, value):
        self.properties |= {cv2.CAP_PROP_FOURCC: YUY2, name: value}

    def grab(self):
        return True

    def retrieve(self):
        succeeded, image = super().read()
        return succeeded, image if succeeded else np.zeros_like(IMAGE)

    def read(self):
        return True, self.retrieve()[1]


class FakeV4l2(FakeWebcam):
    """The driver limits the rate to the maximum of the current format."""

    backend = "CAP_V4L2"
    timeout_s = 3

    def set(self, name, value):
        super().set(name, min(value, self.get_max_rate_hz()) if name == cv2.CAP_PROP_FPS else value)


class FakeAvFoundation(FakeWebcam):
    """The system selects the format, and opening fails at once without permission. The user answers later."""

    backend = "CAP_AVFOUNDATION"
    status = answer = AUTHORIZED

    def isOpened(self):
        return self.status == AUTHORIZED

    def get_max_rate_hz(self):
        return 30

    def authorizationStatusForMediaType_(self, media_type):
        return self.status

    def requestAccessForMediaType_completionHandler_(self, media_type, handler):
        def answer_request():
            self.status = self.answer
            handler(self.answer == AUTHORIZED)

        if self.answer != NOT_DETERMINED:
            threading.Timer(0.05, answer_request).start()


@pytest.fixture(params=[FakeDirectShow, FakeV4l2, FakeAvFoundation])
def webcam(request, monkeypatch):
    webcam = request.param()
    framework = SimpleNamespace(
        AVCaptureDevice=webcam,
        AVMediaTypeVideo="vide",
        AVAuthorizationStatusNotDetermined=NOT_DETERMINED,
        AVAuthorizationStatusAuthorized=AUTHORIZED,
    )
    monkeypatch.setitem(sys.modules, "AVFoundation", framework)
    monkeypatch.setattr(cv2, "VideoCapture", webcam)
    platform = {"CAP_DSHOW": "win32", "CAP_AVFOUNDATION": "darwin", "CAP_V4L2": "linux"}[webcam.backend]
    monkeypatch.setattr(camera, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(camera, "time", SimpleNamespace(perf_counter=lambda: webcam.now_s))
    return webcam


def read_frames(source, frame_count):
    return list(itertools.islice(source.read_frames(), frame_count))


def test_720p_is_delivered_at_30_fps(webcam, caplog):
    source = camera.CameraSource(0)
    assert read_frames(source, 31)[-1].time_s == pytest.approx(1)
    assert webcam.properties[cv2.CAP_PROP_FRAME_WIDTH] == 1280
    assert source.rate_hz == pytest.approx(30) and not caplog.messages


def test_measured_rate_is_reported(webcam, caplog):
    webcam.exposure_s = 0.1
    source = camera.CameraSource(0)
    read_frames(source, 70)
    assert source.rate_hz == pytest.approx(10)
    assert caplog.messages == ["camera 0 delivers 10 fps instead of 30"]


@pytest.mark.parametrize(("exposure_s", "expected_rate_hz"), [(0, 30), (0.125, 8), (0.9, 1 / 0.9)])
def test_delivered_mode_is_measured_and_the_camera_is_released(webcam, exposure_s, expected_rate_hz):
    webcam.exposure_s, webcam.startup_s = exposure_s, 2
    assert camera.measure_camera_mode(0) == pytest.approx((4, 4, expected_rate_hz))
    assert not webcam.is_open and webcam.now_s < 12


def test_substituted_resolution_is_reported(webcam, caplog):
    read_frames(camera.CameraSource(0, CameraMode(640, 480, 15)), 2)
    assert caplog.messages == ["camera 0 delivers 4x4 instead of 640x480"]


def test_first_read_is_retried(webcam):
    webcam.startup_s = 4.5
    (frame,) = read_frames(camera.CameraSource(0), 1)
    assert (frame.index, frame.time_s) == (0, 0) and np.array_equal(frame.image, IMAGE)


def test_camera_without_frames_fails_after_the_timeout(webcam):
    webcam.startup_s = 1000
    with pytest.raises(SourceError, match="camera 0 sends no frames"):
        read_frames(camera.CameraSource(0), 1)
    assert 5 <= webcam.now_s <= 6


def test_cameras_are_listed_with_the_backend_that_opens_them(webcam, monkeypatch):
    devices = {getattr(cv2, webcam.backend): [SimpleNamespace(index=1, name="Virtual")]}
    monkeypatch.setitem(sys.modules, "cv2_enumerate_cameras", SimpleNamespace(enumerate_cameras=devices.get))
    assert camera.list_cameras() == [(1, "Virtual")]


@pytest.mark.parametrize("webcam", [FakeDirectShow], indirect=True)
def test_monochrome_frames_are_converted_to_bgr(webcam):
    webcam.image = IMAGE[..., 0]
    assert np.array_equal(read_frames(camera.CameraSource(0), 1)[0].image, IMAGE)


@pytest.mark.parametrize("webcam", [FakeAvFoundation], indirect=True)
class TestMacosPermission:
    def test_camera_opens_after_the_user_allows_access(self, webcam):
        webcam.status = NOT_DETERMINED
        assert len(read_frames(camera.CameraSource(0), 2)) == 2

    @pytest.mark.parametrize("status", [NOT_DETERMINED, RESTRICTED, DENIED])
    def test_denial_names_the_setting(self, webcam, status):
        webcam.status, webcam.answer = status, DENIED
        with pytest.raises(SourceError, match="Privacy & Security > Camera"):
            camera.CameraSource(0)

    def test_unanswered_request_times_out(self, webcam, monkeypatch):
        webcam.status = webcam.answer = NOT_DETERMINED
        expired_event = SimpleNamespace(wait=lambda timeout_s: False, set=lambda: None)
        monkeypatch.setattr(camera, "threading", SimpleNamespace(Event=lambda: expired_event))
        with pytest.raises(SourceError, match="not answered"):
            camera.CameraSource(0)
