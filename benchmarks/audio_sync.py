"""Records a stream with `--microphone`, and reports the offset between simultaneous flashes and tones.

Usage: python benchmarks/audio_sync.py [SECONDS]
Requires pulseaudio and pactl. It starts its own PulseAudio server and its own MJPEG server on loopback.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import simplejpeg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from audio_support import decode_audio, find_onsets_s, run_pulseaudio
from support import COMMAND, decode_video

_RATE_HZ = 30
_FLASH_PERIOD_FRAMES = 5 * _RATE_HZ
_FLASH_FRAMES = 15
_STARTUP_S = 3  # the first frames were sent while the models were loading, before the microphone was opened
_DEVICES = ("module-null-sink sink_name=speaker", "module-remap-source master=speaker.monitor source_name=microphone")
_JPEGS = [simplejpeg.encode_jpeg(np.full((48, 64, 3), level, np.uint8)) for level in (0, 255)]


class FlashHandler(BaseHTTPRequestHandler):
    """Serves black frames, and white ones while the microphone is unmuted."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        index, was_flash = 0, False
        with suppress(ConnectionError):
            while True:
                is_flash = index % _FLASH_PERIOD_FRAMES >= _FLASH_PERIOD_FRAMES - _FLASH_FRAMES
                if is_flash != was_flash:
                    set_tone_muted(not is_flash)
                jpeg = _JPEGS[is_flash]
                header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(header.encode() + jpeg + b"\r\n")
                index, was_flash = index + 1, is_flash
                time.sleep(1 / _RATE_HZ)

    def log_message(self, *_: object) -> None:
        pass


def set_tone_muted(is_muted: bool) -> None:
    """Mute or unmute the microphone, which receives a constant tone, and return when the server has done so."""
    subprocess.run(["pactl", "set-source-mute", "microphone", str(int(is_muted))], check=True)


def measure_offsets(duration_s: float, directory: Path) -> None:
    """Record for `duration_s` into `directory`, and print how much later each tone starts than its flash."""
    path = directory / "out.mp4"
    with (
        run_pulseaudio(directory, *_DEVICES) as client_variables,
        HTTPServer(("127.0.0.1", 0), FlashHandler) as server,
    ):
        os.environ.update(client_variables)
        subprocess.run(["pactl", "set-default-source", "microphone"], check=True)
        subprocess.run(["pactl", "load-module", "module-sine"], check=True, stdout=subprocess.DEVNULL)
        set_tone_muted(True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/video"
        subprocess.run([*COMMAND, "track", url, "--microphone", "--video", path, "--end", str(duration_s)], check=True)
    times_s, images = zip(*decode_video(path), strict=True)
    flashes_s = find_onsets_s(times_s, [image.mean() for image in images], 128)
    flashes_s = flashes_s[flashes_s > _STARTUP_S]
    tones_s = find_onsets_s(*decode_audio(path), 0.1)
    offsets_ms = 1000 * np.array([tones_s[np.abs(tones_s - flash_s).argmin()] - flash_s for flash_s in flashes_s])
    for flash_s, offset_ms in zip(flashes_s, offsets_ms, strict=True):
        print(f"{flash_s:7.1f} s  {offset_ms:+4.0f} ms")
    print(f"median {np.median(offsets_ms):+.0f} ms, largest {np.abs(offsets_ms).max():.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        measure_offsets(float(sys.argv[1]) if len(sys.argv) > 1 else 315, Path(directory_name))
