import itertools
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from support import (
    FakeVideoCapture,
    list_pipeline_threads,
    serve_mjpeg,
    wait_until,
    write_clip,
)

import mvface
from mvface.pipeline import Pipeline
from mvface.sources.base import Frame, Source
from mvface.sources.factory import open_source


@pytest.fixture(autouse=True)
def assert_no_thread_leak():
    yield
    wait_until(lambda: not list_pipeline_threads(), 3)


def test_file_drops_no_frame_for_a_slow_consumer(tmp_path, demo_images):
    indices = []
    for result in mvface.track(write_clip(tmp_path / "clip.mp4", demo_images[:20])):
        time.sleep(0.01)
        indices.append(result.index)
        assert len(result.faces) == 1 and result.image.shape == (480, 640, 3)
    assert indices == list(range(20))


class CountingSource(Source):
    """Yields `image` 200 times without delay, and counts the reads."""

    def __init__(self, image):
        self.image = image
        self.read_count = 0

    def read_frames(self):
        for index in range(200):
            self.read_count += 1
            yield Frame(index, index / 30, self.image)


def test_queues_bound_the_read_ahead(portrait):
    source = CountingSource(portrait)
    with Pipeline(source, mvface.Tracker()) as pipeline:
        read_ahead_counts = [source.read_count - result.index for result in pipeline]
    assert len(read_ahead_counts) == 200 and max(read_ahead_counts) <= 42


def test_live_source_keeps_only_its_newest_frame(tmp_path, demo_images):
    times_s = []
    for result in mvface.track(write_clip(tmp_path / "clip.mp4", demo_images[:30]), realtime=True):
        times_s.append(result.time_s)
        time.sleep(0.3)
    assert 2 <= len(times_s) < 10
    assert times_s[-1] == pytest.approx(29 / 30, abs=0.002)


def test_leaving_the_loop_releases_the_camera(portrait, monkeypatch):
    camera = FakeVideoCapture(portrait)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    for result in mvface.track(3):
        if result.index > 2:
            break
    assert result.faces and result.time_s > 0
    assert camera.opened_indices == [3] and not camera.is_open


def test_capture_error_is_raised_after_the_preceding_results(portrait, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeVideoCapture(portrait, frame_limit=3))
    results = []
    with pytest.raises(mvface.SourceError, match="camera 0 has stopped"):
        results.extend(mvface.track("0", reconnect=False))
    assert results[-1].index == 2


def test_tracker_error_is_raised_to_the_caller(monkeypatch):
    monkeypatch.setattr(mvface.Tracker, "update", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(mvface.track("demo"))


@pytest.mark.parametrize(
    ("settings", "error_type", "cause"),
    [({"method": "none"}, ValueError, "method"), ({"models": "missing"}, mvface.ModelError, "missing")],
)
def test_invalid_settings_leave_the_camera_closed(portrait, monkeypatch, settings, error_type, cause):
    camera = FakeVideoCapture(portrait)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    with pytest.raises(error_type, match=cause):
        next(mvface.track(0, **settings))
    assert not camera.is_open


@pytest.mark.parametrize("convert_images", [list, np.array, iter, lambda images: images[0]])
def test_arrays_as_a_source_are_rejected_with_the_alternative(portrait, convert_images):
    with pytest.raises(TypeError, match=r"pass image arrays to Tracker\.update"):
        next(mvface.track(convert_images([portrait, portrait])))


def test_image_yields_one_result(tmp_path, portrait):
    path = tmp_path / "café 100%d.PNG"
    path.write_bytes(cv2.imencode(".png", portrait)[1])
    (result,) = mvface.track(path)
    assert (result.index, result.time_s, len(result.faces)) == (0, 0, 1)


def test_camera_requests_mjpg_and_reports_its_actual_rate(portrait, monkeypatch):
    camera = FakeVideoCapture(portrait)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    monkeypatch.setattr(camera, "get", {cv2.CAP_PROP_FPS: 12.5}.get)
    with closing(open_source(0)) as source:
        assert source.rate_hz == 12.5 and camera.properties[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")


def test_disconnected_camera_is_logged_and_reopened(portrait, monkeypatch, caplog):
    camera = FakeVideoCapture(portrait, frame_limit=10)
    monkeypatch.setattr(cv2, "VideoCapture", camera)

    def reconnect_camera():
        wait_until(lambda: caplog.messages)
        camera.frames_left = 99

    threading.Thread(target=reconnect_camera).start()
    results = list(itertools.takewhile(lambda result: result.index < 20, mvface.track(0)))
    assert caplog.messages == ["camera 0 has disconnected; reconnecting", "camera 0 has recovered"]
    intervals_s = np.diff([(result.time_s, result.captured_s) for result in results], axis=0)
    assert intervals_s.max() > 0.4 and intervals_s[:, 0] == pytest.approx(intervals_s[:, 1], abs=0.05)
    assert {face.id for result in results for face in result.faces} == {0}


def test_outage_is_a_temporary_warning_and_not_a_decode_error(portrait, monkeypatch):
    camera = FakeVideoCapture(portrait, frame_limit=2)
    monkeypatch.setattr(cv2, "VideoCapture", camera)
    source = open_source(0)
    with Pipeline(source, mvface.Tracker()):
        wait_until(lambda: source.outage_message)
        assert source.warning_message == "camera 0 has disconnected; reconnecting" and source.decode_error == ""
        camera.frames_left = 10_000
        wait_until(lambda: not source.warning_message)


def test_stalled_stream_is_logged_without_credentials_and_reopened(portrait, caplog):
    with serve_mjpeg(portrait, seconds=1.5, stall_s=60) as address:
        for _ in mvface.track(f"http://me:hunter2@{address}/video"):
            if len(caplog.messages) == 2:
                break
    assert [message.split()[0] for message in caplog.messages] == [f"http://{address}"] * 2
    assert caplog.messages[1].endswith("has recovered")


def test_mjpeg_stream_is_timestamped_on_arrival(portrait):
    with serve_mjpeg(portrait) as address:
        results = list(itertools.islice(mvface.track(f"http://{address}/video"), 10))
    assert all(result.faces for result in results)
    intervals_s = np.diff([(result.time_s, result.captured_s) for result in results], axis=0)
    assert intervals_s[:, 0] == pytest.approx(intervals_s[:, 1], abs=0.005)


def test_connection_error_omits_credentials(portrait):
    with serve_mjpeg(portrait) as address:
        pass
    with pytest.raises(mvface.SourceError, match=f"http://{address}: ") as raised:
        next(mvface.track(f"http://me:hunter2@{address}/video?key=hunter2"))
    assert "hunter2" not in str(raised.getrepr(style="no"))
