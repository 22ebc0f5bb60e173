import cv2
import numpy as np
import pytest
from support import read_csv

from mvface.app.batch.discovery import find_clips


@pytest.mark.parametrize(
    ("names", "expected_clips", "expected_skipped"),
    [
        ("a/1.png a/2.png a/notes.txt", "a", "a/notes.txt"),
        ("a/1.png a/labels/1.pts", "a", "a/labels/1.pts"),
        ("a/1.png a/2.png a/original.mp4", "a a/original.mp4", ""),
        ("a/1.png a/2.png a/b/1.png", "a a/b", ""),
        ("a/clip.mp4 a/poster.png b/clip.unknown", "a/clip.mp4", "a/poster.png b/clip.unknown"),
        ("a.mp4 .b.mp4 ._a.mp4 .DS_Store Thumbs.db out/old.mp4", "a.mp4", ".b.mp4"),
    ],
)
def test_every_file_is_part_of_a_clip_or_is_reported(tmp_path, names, expected_clips, expected_skipped):
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    clips, skipped_paths = find_clips([str(tmp_path)], tmp_path / "out", set())
    assert clips == [tmp_path / name for name in expected_clips.split()]
    assert skipped_paths == [tmp_path / name for name in expected_skipped.split()]


def test_explicit_file_is_a_clip_whatever_its_suffix(tmp_path):
    (tmp_path / "clip.unknown").touch()
    names = [str(tmp_path), str(tmp_path / "clip.unknown")]
    assert find_clips(names, tmp_path / "out", set()) == ([tmp_path / "clip.unknown"], [])


def test_skipped_files_are_counted_and_named(run_cli, tmp_path):
    (tmp_path / "in/frames").mkdir(parents=True)
    for index in range(2):
        cv2.imwrite(tmp_path / f"in/frames/{index}.png", np.zeros((32, 32, 3), np.uint8))
    for name in ("frames/notes.txt", "a.xyz", "b.xyz"):
        (tmp_path / "in" / name).touch()
    result = run_cli("track", "in", "--out-dir", "out", "--write", "csv")
    assert result.returncode == 0 and len(read_csv(tmp_path / "out/frames.csv")) == 2
    assert "in: skipped 2 files, not part of a clip: a.xyz, b.xyz" in result.stderr and "notes.txt" in result.stderr
    assert "1 clip: 1 tracked; 3 other files skipped" in result.stderr
