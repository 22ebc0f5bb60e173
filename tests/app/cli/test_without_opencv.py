"""Files, streams and images must work on a server that lacks libGL, where importing OpenCV fails."""

import os
import sys

import cv2
import pytest
from support import assert_cli_error, decode_video, run_command, write_clip


@pytest.fixture
def broken_opencv_directory(tmp_path):
    directory = tmp_path / "site"
    directory.mkdir()
    (directory / "cv2.py").write_text('raise ImportError("libGL.so.1: cannot open shared object file")')
    return directory


def test_videos_are_written(tmp_path, portrait, broken_opencv_directory):
    cv2.imwrite(tmp_path / "photo.jpg", portrait)
    segments = [write_clip(tmp_path / "a.ts", [image] * 2).read_bytes() for image in (portrait, portrait[::2, ::2])]
    (tmp_path / "resized.ts").write_bytes(b"".join(segments))
    environment = os.environ | {"PYTHONPATH": str(broken_opencv_directory)}
    for name, frame_count in (("resized.ts", 4), ("photo.jpg", 1)):
        result = run_command("track", name, "--video", f"{name}.mp4", cwd=tmp_path, env=environment)
        assert result.returncode == 0 and f"{frame_count} with a face" in result.stderr, result.stderr
        assert [image.shape for _, image in decode_video(tmp_path / f"{name}.mp4")] == [portrait.shape] * frame_count


@pytest.mark.parametrize("arguments", [["track", "0"], ["cameras"]])
def test_camera_error_names_libgl(run_cli, broken_opencv_directory, monkeypatch, arguments):
    monkeypatch.delitem(sys.modules, "cv2")
    monkeypatch.syspath_prepend(broken_opencv_directory)
    assert_cli_error(run_cli(*arguments), "libGL")
