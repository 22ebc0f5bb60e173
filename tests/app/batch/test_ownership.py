"""A batch replaces, deletes and ignores only the files that it wrote."""

import pytest
from support import read_csv

from mvface.app.batch.journal import open_journal


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_user_file_at_the_name_of_a_failed_clip_is_kept(run_cli, tmp_path, write_tiny_clip, options):
    write_tiny_clip("in/talk.mp4").write_text("not a video")
    arguments = ["track", "in", "--out-dir", "out", "--write", "csv", *options]
    assert run_cli(*arguments).returncode == 1
    (tmp_path / "out/talk.csv").write_text("user data")
    write_tiny_clip("in/talk.mp4")
    assert run_cli(*arguments).returncode == 0
    assert (tmp_path / "out/talk.csv").read_text() == "user data"
    assert len(read_csv(tmp_path / "out/in-talk.csv")) == 2


def test_user_file_beside_a_finished_output_is_kept(run_cli, tmp_path, write_tiny_clip):
    arguments = ["track", write_tiny_clip("talk.mp4"), "--out-dir", "out", "--write"]
    assert run_cli(*arguments, "csv").returncode == 0
    (tmp_path / "out/talk.jsonl").write_text("user data")
    assert "talk.jsonl already exists" in run_cli(*arguments, "jsonl").stderr
    assert (tmp_path / "out/talk.jsonl").read_text() == "user data"


def test_partial_file_of_a_killed_batch_is_not_a_clip(run_cli, tmp_path, write_tiny_clip):
    with open_journal(tmp_path) as journal:
        journal.record_started(journal.reserve_entry(write_tiny_clip("in/talk.mp4")), ["video"])
    write_tiny_clip("talk.partial.mp4")
    assert "1 clip: 1 tracked; results" in run_cli("track", ".", "--out-dir", ".").stderr
    assert [path.name for path in tmp_path.glob("*.mp4")] == ["talk.mp4"]


def test_user_video_at_the_name_of_an_unwritten_output_is_a_clip(run_cli, write_tiny_clip):
    write_tiny_clip("talk.mkv")
    arguments = ["track", ".", "--out-dir", ".", "--write", "csv"]
    assert run_cli(*arguments).returncode == 0
    write_tiny_clip("talk.mp4")
    assert "2 clips: 1 skipped, 1 tracked" in run_cli(*arguments).stderr
