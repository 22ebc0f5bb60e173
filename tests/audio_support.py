"""A private PulseAudio server, and measurements of the audio in a video file."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import av
import numpy as np
import pytest
from support import wait_until

requires_pulseaudio = pytest.mark.skipif(
    not (shutil.which("pulseaudio") and shutil.which("pactl")), reason="requires pulseaudio and pactl"
)


@contextmanager
def run_pulseaudio(directory, *modules):
    """Run a server in `directory` with only `modules` as devices. Yields the environment variables of its clients."""
    socket_path = directory / "pulse.socket"
    client_variables = {"PULSE_SERVER": f"unix:{socket_path}", "PULSE_COOKIE": str(directory / "cookie")}
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "XDG_RUNTIME_DIR": str(directory)}
    protocol = f"module-native-protocol-unix auth-anonymous=1 socket={socket_path}"
    command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no"]
    command += [f"--load={module}" for module in (*modules, protocol)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(socket_path.exists, 20)
            yield client_variables
        finally:
            server.terminate()


def decode_audio(path):
    """Return the timestamp and the value of each sample in the first channel, as a player times them."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return frames[0].time + np.arange(len(samples)) / frames[0].sample_rate, samples


def find_onsets_s(times_s, values, threshold):
    """Return the times at which the magnitude of `values` exceeds `threshold` after at least 0.2 s below it."""
    active_times_s = np.asarray(times_s)[np.abs(values) > threshold]
    return active_times_s[np.diff(active_times_s, prepend=-np.inf) > 0.2]
