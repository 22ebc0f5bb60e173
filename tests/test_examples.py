"""Runs the example scripts on the demo. `.ci/run` also executes the notebook."""

import runpy
import sys
from pathlib import Path

import cv2
import pytest

from mvface.sources.factory import resolve_source

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "examples"


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLE_DIRECTORY / name), run_name="__main__")


def test_pandas_analysis_reports_one_person(monkeypatch, capsys):
    pytest.importorskip("pandas")
    run_example(monkeypatch, "pandas_analysis.py")
    output = capsys.readouterr().out
    assert "240 of 240 frames" in output and output.count("faces the camera") == 1


def test_webcam_loop_shows_the_overlay_until_escape(monkeypatch, portrait):
    shown_images = []
    monkeypatch.setattr(cv2, "imshow", lambda _, image: shown_images.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda _: 27 if len(shown_images) == 5 else -1)
    monkeypatch.setattr(cv2, "destroyAllWindows", lambda: None)
    run_example(monkeypatch, "webcam.py", resolve_source("demo"))
    assert len(shown_images) == 5 and (cv2.absdiff(shown_images[0], portrait) > 60).sum() > 500
