import sys

import cv2
import numpy as np
import pytest
from support import FakeVideoCapture

from mvface.sources.devices import camera


@pytest.fixture
def capture(monkeypatch):
    capture = FakeVideoCapture(np.zeros((48, 64, 3), np.uint8))
    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(camera, "list_cameras", lambda: [camera.Camera(2, "Front"), camera.Camera(4, "Desk")])
    return capture


def test_piped_list_has_two_columns_and_opens_no_camera(run_cli, capture):
    assert run_cli("cameras").stdout == "2\tFront\n4\tDesk\n"
    assert not capture.opened_indices


def test_terminal_list_has_the_delivered_mode(run_cli, capture, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run_cli("cameras").stdout.startswith("2\tFront\t64x48 at ")
    assert run_cli("cameras", "--no-measure").stdout == "2\tFront\n4\tDesk\n"
    assert capture.opened_indices == [2, 4]


def test_camera_that_fails_is_listed_with_the_cause(run_cli, capture):
    capture.image = None
    result = run_cli("cameras", "--measure")
    assert result.returncode == 0 and result.stdout.splitlines()[1].startswith("4\tDesk\tcannot open camera 4")


@pytest.mark.parametrize("arguments", [["cameras"], ["track", 2, "--end", 0.1], ["monitor", 2, "--end", 0.1]])
def test_camera_mode_is_requested(run_cli, capture, arguments):
    assert run_cli(*arguments, "--camera-mode", "64x48@60").returncode == 0
    names = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS
    assert [capture.properties[name] for name in names] == [64, 48, 60]
