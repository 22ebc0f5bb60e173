"""Helpers that several test files share."""

import csv
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
from hypothesis import strategies as st

import mvface

COMMAND = [sys.executable, "-m", "mvface.app"]
FORMAT1_DIRECTORY = Path(__file__).with_name("fixtures") / "format1"  # files as version 0.1.0 stored them
FORMAT2_DIRECTORY = FORMAT1_DIRECTORY.with_name("format2")  # and version 0.2.0
SEEDS = st.integers(0, 2**32 - 1)


def run_command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def decode_video(path):
    """Return each frame's timestamp and BGR image, decoded independently of mvface's sources."""
    with av.open(f"file:{path}") as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def format_pts(points):
    rows = "".join(f"{x + 1} {y + 1}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: 68\n{{\n{rows}}}\n"


def write_clip(
    path, images, times_s=None, codec="libx264", pix_fmt="yuv420p", prepare=None, audio_codec=None, **options
):
    """`prepare` may change the container and its video stream. `audio_codec` is a codec, for a tone from 0.5 s."""
    time_base = Fraction(1, 1000) if times_s else Fraction(1, 30)
    with av.open(f"file:{path}", "w", container_options=options) as container:
        codec_options = {"preset": "ultrafast", "bf": "2"} if codec == "libx264" else {"b": "4M"}
        stream = container.add_stream(codec, 30, codec_options, time_base=time_base)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if prepare:
            prepare(container, stream)
        packets = (
            _encode_tone(container, audio_codec, len(images) / 30, times_s[0] if times_s else 0) if audio_codec else []
        )
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")
            frame.pts, frame.time_base = round(times_s[index] / time_base) if times_s else index, time_base
            packets += stream.encode(frame)
        container.mux(sorted(packets + stream.encode(), key=lambda packet: packet.dts * packet.time_base))
    return path


def _encode_tone(container, codec, duration_s, start_s):
    stream = container.add_stream(codec, 48_000, {"b": "128k", "strict": "-2"}, layout="stereo")
    time_s = np.arange(round(48_000 * duration_s)) / 48_000
    samples = np.float32(0.5 * np.sin(2 * np.pi * 880 * time_s) * (time_s >= 0.5))
    frame = av.AudioFrame.from_ndarray(np.array([samples, samples]), format="fltp", layout="stereo")
    frame.sample_rate, frame.time_base, frame.pts = 48_000, Fraction(1, 48_000), round(48_000 * start_s)
    return stream.encode(frame) + stream.encode()


def assert_cli_error(result, cause):
    assert result.returncode == 1, result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("mvface: ") and cause in line


def wait_until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)


def shift_image(image, dx, dy=0):
    affine = np.array([[1.0, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(image, affine, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def compute_mean_distance(points, other):
    return np.linalg.norm(points - other, axis=1).mean()


def track_images(images, **settings):
    """Return the faces in each of `images`, tracked at 30 fps."""
    tracker = mvface.Tracker(**settings)
    return [tracker.update(image, index / 30) for index, image in enumerate(images)]


def make_random_params(shape, rng):
    scale_rotation = rng.uniform(30, 300) * np.exp(1j * rng.uniform(-3, 3))
    similarity = scale_rotation.real, scale_rotation.imag, *rng.uniform(0, 600, 2)
    return np.r_[similarity, rng.normal(0, shape.mode_std)].astype(np.float32)


def list_pipeline_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("mvface")]


@contextmanager
def serve_mjpeg(image, seconds=20, stall_s=0):
    """Serves `image` on loopback at 30 fps, like an IP camera, then stalls and disconnects. Yields host:port."""
    jpeg, closed = cv2.imencode(".jpg", image)[1].tobytes(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n".encode()
            with suppress(ConnectionError):
                for _ in range(round(30 * seconds)):
                    if not closed.wait(1 / 30):
                        self.wfile.write(header + jpeg + b"\r\n")
                closed.wait(stall_s)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        closed.set()
        server.shutdown()


class FakeVideoCapture:
    """A fake cv2.VideoCapture. Calling the instance opens it."""

    def __init__(self, image, frame_limit=10_000):
        self.image, self.frames_left = image, frame_limit
        self.properties, self.is_open, self.opened_indices = {}, False, []

    def __call__(self, device_index, backend):
        assert not self.is_open, "the camera is busy"
        self.is_open = self.isOpened()
        self.opened_indices.append(device_index)
        return self

    def isOpened(self):
        return self.image is not None and self.frames_left > 0

    def set(self, name, value):
        self.properties[name] = value

    def get(self, name):
        return self.properties.get(name, 0)

    def read(self):
        time.sleep(1 / 30)
        self.frames_left -= 1
        return (True, self.image.copy()) if self.frames_left >= 0 else (False, None)

    def grab(self):
        self.grabbed = self.read()
        return self.grabbed[0]

    def retrieve(self):
        return self.grabbed

    def release(self):
        self.is_open = False
