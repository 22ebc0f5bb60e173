"""Pins the library API that version 0.1.0 documented. A program that uses it must keep working."""

import ast
import inspect
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mvface

REPOSITORY = Path(__file__).parents[2]
REQUIRED = inspect.Parameter.empty
COMMON_OPTIONS = {"focal_px": None, "models": None}

# Callable -> positional parameters in order, and keyword parameters, each with its default.
SIGNATURES = {
    "track": (
        {"source": REQUIRED},
        {"max_faces": 1, "method": "hybrid", "smoothing": 1, "realtime": False, "reconnect": True}
        | {"folder_rate_hz": None}
        | COMMON_OPTIONS,
    ),
    "fit": ({"image": REQUIRED, "box": None}, COMMON_OPTIONS),
    "Tracker": ({"max_faces": 1, "method": "hybrid"}, {"smoothing": 1, "smallest_share": 0} | COMMON_OPTIONS),
    "Tracker.update": (dict.fromkeys(["self", "image", "time_s"], REQUIRED), {}),
    "Tracker.configure": ({"self": REQUIRED} | dict.fromkeys(["max_faces", "method", "smoothing"]), {}),
    "DriverMonitor": ({"settings": None}, {"forward": None}),
    "DriverMonitor.update": (dict.fromkeys(["self", "faces", "time_s"], REQUIRED), {}),
    "DriverMonitor.set_forward": ({"self": REQUIRED}, {}),
    "DriverMonitor.finish": ({"self": REQUIRED}, {}),
    "DriverSettings.from_toml": ({"path": REQUIRED}, {}),
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_documented_signature(name):
    owner, _, method = name.partition(".")
    function = getattr(getattr(mvface, owner), method) if method else getattr(mvface, owner)
    parameters = inspect.signature(function).parameters
    positional, keywords = SIGNATURES[name]
    assert list(parameters)[: len(positional)] == list(positional)
    assert all(parameters[key].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD for key in positional)
    assert {key: parameters[key].default for key in positional | keywords} == positional | keywords


def test_documented_result_attributes_have_exported_types():
    monitor = mvface.DriverMonitor(mvface.DriverSettings(sleep_s=2), forward=(0, 0))
    events = []
    for result in mvface.track("demo", max_faces=4):
        state = monitor.update(result.faces, result.time_s)
        events += state.ended
    (face,) = result.faces

    assert isinstance(result, mvface.Result) and result.image.shape == (480, 640, 3)
    assert (result.index, result.time_s) == pytest.approx((239, 239 / 30))
    assert result.captured_s > 0 and result.tracking_s > 0

    assert isinstance(face, mvface.Face) and monitor.driver is face
    assert (face.id, face.region, len(face.region_position), len(face.box)) == (0, 2, 2, 4)
    assert face.landmarks.shape == face.raw_landmarks.shape == (68, 2) and face.landmarks.dtype == np.float32
    assert face.point_confidence.shape == (68,)
    assert all(0 < value <= 1 for value in (face.confidence, face.eye_openness, face.mouth_opening))
    assert isinstance(face.pose, mvface.Pose) and face.pose._fields == ("pitch", "yaw", "roll")
    assert isinstance(face.position_mm, mvface.Position) and face.position_mm._fields == ("x", "y", "z")

    assert isinstance(state, mvface.DriverState) and isinstance(state.observation, mvface.Observation)
    assert isinstance(state.attention, mvface.Attention) and state.attention == "watching the road"
    assert isinstance(state.forward, mvface.Direction) and state.forward == (0, 0)
    assert (state.alert, state.begun, state.perclos) == (None, (), None)
    assert isinstance(events[0], mvface.Event) and isinstance(events[0].kind, mvface.EventType)
    assert events[0].kind == "blink" and events[0].start_s < events[0].end_s


def test_error_hierarchy():
    for error in (mvface.SourceError, mvface.ModelError, mvface.SettingsError, mvface.OutputError):
        assert issubclass(error, mvface.MvfaceError)
    assert issubclass(mvface.DamagedSourceError, mvface.SourceError)


@pytest.mark.parametrize("name", [name for name in mvface.__all__ if callable(getattr(mvface, name))])
def test_export_has_a_docstring_in_its_source(name):
    """`__doc__` would not do: dataclasses and named tuples generate one."""
    assert ast.get_docstring(ast.parse(inspect.getsource(getattr(mvface, name))).body[0])


def test_version_and_package_list_match_pyproject():
    pyproject = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))
    assert mvface.__version__ == pyproject["project"]["version"]
    setuptools = pyproject["tool"]["setuptools"]
    packages = {
        ".".join([root, *path.parent.relative_to(REPOSITORY / directory).parts])
        for root, directory in setuptools["package-dir"].items()
        for path in (REPOSITORY / directory).rglob("*.py")
    }
    assert packages == set(setuptools["packages"])  # an unlisted package would be missing from the wheel
