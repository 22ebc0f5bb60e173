import numpy as np
import pytest
from support import read_csv, write_clip

from mvface.app.cli import options


@pytest.fixture
def windows_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "_SHELL_EXPANDS_WILDCARDS", False)
    for name in ("b.mp4", "a[1].mp4", "a1.mp4", "c.mkv"):
        (tmp_path / name).touch()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("*.mp4", ("a1.mp4", "a[1].mp4", "b.mp4")),
        ("?.mkv", ("c.mkv",)),
        ("a[1].mp4", ("a[1].mp4",)),
        ("a[1].*", ("a[1].mp4",)),
        ("*.avi", ("*.avi",)),
        ("http://127.0.0.1/%PATH%?a=*", ("http://127.0.0.1/%PATH%?a=*",)),
    ],
)
def test_wildcards_are_expanded_on_windows(windows_directory, source, expected):
    assert options.expand_sources(None, None, [source]) == expected


def test_wildcard_matches_are_in_natural_order(windows_directory, tmp_path):
    names = ("a.png", "B2.png", "B10.png")
    for name in names:
        (tmp_path / name).touch()
    assert options.expand_sources(None, None, ["*.png"]) == names


def test_commands_expand_their_sources_on_windows(windows_directory, run_cli):
    assert "3 clips" in run_cli("track", "*.mp4", "--out-dir", "out").stderr
    assert "c.mkv" in run_cli("monitor", "*.mkv").stderr
    assert "*.mp4 matches 3 files, expected 1" in run_cli("gui", "*.mp4").stderr


@pytest.mark.parametrize(("arguments", "expected_count"), [([], 1), (["--independent"], 2)])
def test_independent_flag_gives_every_face(run_cli, tmp_path, portrait, arguments, expected_count):
    clip = write_clip(tmp_path / "clip.mp4", [np.hstack([portrait] * 2)])
    run_cli("track", clip, "--csv", "out.csv", *arguments)
    assert len(read_csv(tmp_path / "out.csv")) == expected_count
