import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest
from audio_support import run_pulseaudio
from support import decode_video

from mvface.model_bundle import load_models
from mvface.sources.devices import microphone
from mvface.sources.factory import resolve_source

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # xdist's workers already occupy the cores
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")

SLOW_PATH_PARTS = ("test_train.py", "test_precompile.py", "test_jit.py", "real_data")


def pytest_collection_modifyitems(items):
    """Start the slow files first, so that the workers finish at about the same time."""
    items.sort(key=lambda item: set(item.path.parts).isdisjoint(SLOW_PATH_PARTS))


@pytest.fixture(scope="session")
def models():
    return load_models()


@pytest.fixture(scope="session")
def demo_images():
    return [image for _, image in decode_video(resolve_source("demo"))]


@pytest.fixture(scope="session")
def portrait(demo_images):
    """A frontal face with open eyes."""
    return demo_images[0]


@pytest.fixture
def start_pulseaudio(monkeypatch):
    """Starts a private PulseAudio server with the given modules, and hides every other audio device."""
    with ExitStack() as stack:

        def start_pulseaudio(*modules):
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # `tmp_path` is too long for a socket
            for name, value in stack.enter_context(run_pulseaudio(directory, *modules)).items():
                monkeypatch.setenv(name, value)
            monkeypatch.setattr(microphone, "AUDIO_BACKEND_NAMES", ("PULSEAUDIO",))

        yield start_pulseaudio


@pytest.fixture(scope="session")
def data_dir():
    if "MVFACE_DATA" not in os.environ:
        pytest.skip("MVFACE_DATA is not set to a dataset directory")
    return Path(os.environ["MVFACE_DATA"])
