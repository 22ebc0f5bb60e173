import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_cli_error, read_csv

import mvface
from mvface.app.batch.journal import JOURNAL_FILE, BatchJournal


@pytest.fixture
def stored_arguments(tmp_path):
    """Recreate the clips of the stored journal, with the same sizes and modification times."""
    clips = [tmp_path / "in" / name for name in ("finished", "corrupt", "interrupted")]
    for clip in clips:
        clip.mkdir(parents=True)
        for index in range(2):
            cv2.imwrite(clip / f"{index}.bmp", np.zeros((32, 32, 3), np.uint8))
    (tmp_path / "in/corrupt/1.bmp").write_text("invalid")
    for path in tmp_path.glob("in/*/*.bmp"):
        os.utime(path, ns=(10**18, 10**18))
    (tmp_path / "out").mkdir()
    return ["track", *clips, "--out-dir", "out", "--write", "csv"]


def read_stored_journal(format_version, root):
    """Versions 0.1.0 and 0.2.0 wrote formats 1 and 2. The last line of each is truncated, as after SIGKILL."""
    text = Path(__file__).with_name(f"journal_format_{format_version}.jsonl").read_text()
    return text.replace("{root}/in/", json.dumps(f"{root.resolve() / 'in'}{os.sep}")[1:-1])


@pytest.mark.parametrize("format_version", [1, 2])
def test_stored_outputs_keep_their_names_and_are_replaced_only_with_overwrite(
    run_cli, tmp_path, monkeypatch, stored_arguments, format_version
):
    monkeypatch.setattr(mvface, "__version__", "99.0")
    (tmp_path / "out" / JOURNAL_FILE).write_text(read_stored_journal(format_version, tmp_path))
    paths = [tmp_path / f"out/{stem}.csv" for stem in ("corrupt", "finished", "interrupted")]
    old_paths = paths if format_version == 1 else paths[:2]  # format 2 names a file only when it is complete
    for path in old_paths:
        path.write_text("old")
    result = run_cli(*stored_arguments)
    assert result.returncode == 1 and f"3 clips: {len(old_paths)} failed" in result.stderr
    assert "finished.csv was written by another version of mvface; pass --overwrite" in result.stderr
    assert ("interrupted.csv is from a run that did not finish; pass --overwrite" in result.stderr) == (
        format_version == 1
    )
    assert [path.read_text() for path in old_paths] == ["old"] * len(old_paths)

    assert run_cli(*stored_arguments, "--overwrite").returncode == 3
    assert sorted(tmp_path.glob("out/*.csv")) == paths
    assert [len(read_csv(path)) for path in paths] == [1, 2, 2]
    assert "3 clips: 2 skipped, 1 corrupt" in run_cli(*stored_arguments).stderr


def test_newer_journal_format_is_rejected(run_cli, tmp_path):
    (tmp_path / JOURNAL_FILE).write_text('{"format": 3}')
    assert_cli_error(run_cli("track", "demo", "--out-dir", "."), "has format 3, expected at most 2")


def test_journal_assigns_unused_stems_and_keeps_them(tmp_path):
    (tmp_path / "user.jsonl").touch()
    stem_by_clip = {
        "a/clip.mp4": "clip",
        "b/CLIP.mkv": "b-CLIP",
        "b/clip.avi": "2-clip",
        "c/user.mp4": "c-user",
        "c/clip.partial.mp4": "clip-partial",
        "d/caf\u00e9.mp4": "caf\u00e9",
        "e/cafe\u0301.mp4": "e-cafe\u0301",
    }
    journal = BatchJournal(tmp_path)
    for name in stem_by_clip:
        journal.record_started(journal.reserve_entry(Path(name)), ["csv"])
    reloaded = BatchJournal(tmp_path)
    assert {name: reloaded.reserve_entry(Path(name)).output_stem for name in reversed(stem_by_clip)} == stem_by_clip


@given(st.text("a\u00e9\u9854\U0001f600", min_size=50, max_size=62))
def test_long_stem_is_cut_between_characters(tmp_path_factory, stem):
    journal = BatchJournal(tmp_path_factory.mktemp("out"))
    encoded = journal.reserve_entry(Path(f"\u9854{stem}.mp4")).output_stem.encode()
    assert len(encoded) <= 200 and encoded.startswith(f"\u9854{stem[:40]}".encode())


@given(st.binary() | st.sampled_from([b"[]", b"1", b"null", b"{}", b'{"source": "trunc']))
def test_invalid_line_is_ignored(tmp_path_factory, line):
    directory = tmp_path_factory.mktemp("out")
    (directory / JOURNAL_FILE).write_bytes(line)
    journal = BatchJournal(directory)
    entry = journal.reserve_entry(Path("clip.mp4"))
    journal.record_started(entry, ["csv"])
    journal.record_ended(entry, {"csv": {"clip": [1, 2]}})
    assert BatchJournal(directory).list_written_paths() == {(directory / "clip.csv").resolve()}


@pytest.mark.parametrize(("is_replaced", "expected"), [(False, {"clip": [1, 2]}), (True, {})])
def test_killed_job_invalidates_only_the_output_that_it_replaced(tmp_path, is_replaced, expected):
    journal = BatchJournal(tmp_path)
    entry = journal.reserve_entry(Path("clip.mp4"))
    journal.record_started(entry, ["csv"])
    (tmp_path / "clip.csv").touch()
    journal.record_ended(entry, {"csv": {"clip": [1, 2]}})
    journal.record_started(entry, ["csv"])
    if is_replaced:
        os.utime(tmp_path / "clip.csv", (10**9, 10**9))
    assert BatchJournal(tmp_path).reserve_entry(Path("clip.mp4")).outputs == {"csv": expected}


def test_only_unmodified_partial_files_of_the_batch_are_deleted(tmp_path):
    (tmp_path / "clip.partial.csv").write_text("user data")
    journal = BatchJournal(tmp_path)
    journal.record_started(journal.reserve_entry(Path("clip.mp4")), ["csv"])
    for number in (2, 3):
        (tmp_path / f"clip.partial-{number}.csv").touch()
    journal = BatchJournal(tmp_path)
    assert {path.name for path in journal.list_written_paths()} == {"clip.partial-2.csv", "clip.partial-3.csv"}
    os.utime(tmp_path / "clip.partial-3.csv", (10**9, 10**9))
    entry = journal.reserve_entry(Path("clip.mp4"))
    journal.record_started(entry, ["csv"])
    journal.record_ended(entry, {"csv": {}})
    assert {path.name for path in tmp_path.glob("*.csv")} == {"clip.partial.csv", "clip.partial-3.csv"}
