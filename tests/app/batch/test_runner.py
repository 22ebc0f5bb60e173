import subprocess

import cv2
import pytest
from process_support import send_ctrl_c, start_process
from support import assert_cli_error, decode_video, read_csv, write_clip

from mvface.app.batch.journal import open_journal


def list_visible_files(directory):
    return {path.name for path in directory.iterdir() if not path.name.startswith(".")}


def test_batch_continues_after_failure_resolves_name_collisions_and_skips_finished_clips(run_cli, tmp_path, portrait):
    for directory in ("in/a", "in/b", "in/frames", "in/out"):
        (tmp_path / directory).mkdir(parents=True)
    for frame_count, name in enumerate(["a/clip.mp4", "b/Clip.MKV", "user.mp4"], 1):
        write_clip(tmp_path / "in" / name, [portrait] * frame_count)
    for name in ("frames/1.png", "frames/2.png", "a/poster.png"):
        cv2.imwrite(tmp_path / "in" / name, portrait)
    (tmp_path / "in/bad.mp4").write_text("not a video")
    output_directory = tmp_path / "in/out"
    (output_directory / "user.csv").write_text("user data")
    arguments = ["track", "in", "./in/user.mp4", "--out-dir", "in/out"]

    first_run = run_cli(*arguments, "--jobs", "2")
    assert first_run.returncode == 1 and "bad.mp4: it is not a video" in first_run.stderr
    assert all(part in first_run.stderr.splitlines()[-1] for part in ("5 clips", "4 tracked", "1 failed"))
    row_counts = {"b-Clip": 2, "clip": 1, "frames": 2, "in-user": 3}
    expected_files = {f"{stem}{suffix}" for stem in row_counts for suffix in (".csv", ".csv.meta.json", ".mp4")}
    assert list_visible_files(output_directory) == expected_files | {"user.csv"}
    assert {stem: len(read_csv(output_directory / f"{stem}.csv")) for stem in row_counts} == row_counts
    assert (output_directory / "user.csv").read_text() == "user data"

    write_clip(tmp_path / "in/bad.mp4", [portrait])
    (output_directory / "clip.csv").unlink()
    modified_ns = (output_directory / "clip.mp4").stat().st_mtime_ns
    second_run = run_cli(*arguments)
    assert second_run.returncode == 0 and "3 skipped, 2 tracked" in second_run.stderr
    assert (output_directory / "clip.csv").exists()
    assert (output_directory / "clip.mp4").stat().st_mtime_ns == modified_ns

    other_method_run = run_cli(*arguments, "--method", "smr")
    assert "5 failed" in other_method_run.stderr and "pass --overwrite" in other_method_run.stderr
    assert "5 tracked" in run_cli(*arguments, "--method", "smr", "--overwrite").stderr


def test_outputs_in_the_source_directory_are_not_treated_as_clips(run_cli, tmp_path, portrait):
    original_bytes = write_clip(tmp_path / "clip.mp4", [portrait]).read_bytes()
    assert "1 clip: 1 tracked" in run_cli("track", tmp_path, "--out-dir", tmp_path).stderr
    assert "1 clip: 1 skipped" in run_cli("track", tmp_path, "--out-dir", tmp_path).stderr
    assert (tmp_path / "clip.mp4").read_bytes() == original_bytes
    assert_cli_error(run_cli("track", tmp_path), "pass --out-dir")


def test_interrupted_batch_finalizes_its_partial_files_and_resumes(run_cli, tmp_path, batch_command):
    with start_process([*batch_command, "--jobs", "2"], stderr=subprocess.PIPE) as process:
        send_ctrl_c(process, lambda: list(tmp_path.glob("out/*.partial.mp4")))
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.glob("out/d.*"))
    video_path = min(tmp_path.glob("out/*.partial.mp4"))
    assert 0 < len(decode_video(video_path)) == len(read_csv(video_path.with_suffix(".csv"))) < 240
    assert run_cli("track", "in", "--out-dir", "out", "--write", "csv").returncode == 0
    assert [len(read_csv(path)) for path in (tmp_path / "out").glob("*.csv")] == [240] * 4


@pytest.mark.parametrize("moved_name", ["project", "project/in", "project/out"])
def test_moved_batch_resumes(run_cli, tmp_path, write_tiny_clip, moved_name):
    for name in ("a/clip.mp4", "b/other.mp4"):
        write_tiny_clip(f"project/in/{name}")
    assert run_cli("track", "project/in", "--out-dir", "project/out", "--write", "csv").returncode == 0
    (tmp_path / moved_name).rename(tmp_path / "moved")
    source, output_directory = (name.replace(moved_name, "moved") for name in ("project/in", "project/out"))
    for _ in range(2):
        assert "2 clips: 2 skipped" in run_cli("track", source, "--out-dir", output_directory, "--write", "csv").stderr
    assert sorted(path.name for path in (tmp_path / output_directory).glob("*.csv")) == ["clip.csv", "other.csv"]


def test_another_clip_with_the_name_of_a_deleted_one_gets_its_own_outputs(run_cli, tmp_path, write_tiny_clip):
    for directory in ("monday", "tuesday"):
        clip = write_tiny_clip(f"{directory}/clip.mp4")
        assert run_cli("track", clip, "--out-dir", "out", "--write", "csv", "--overwrite").returncode == 0
        clip.unlink()
    assert sorted(path.name for path in tmp_path.glob("out/*.csv")) == ["clip.csv", "tuesday-clip.csv"]


def test_photos_in_a_batch_get_their_csv_and_a_note_instead_of_a_summary(run_cli, tmp_path, portrait):
    (tmp_path / "photos").mkdir()
    for step in (1, 2):
        cv2.imwrite(tmp_path / f"photos/{step}.png", portrait[::step, ::step])
    arguments = ["track", "photos", "--out-dir", "out", "--write", "csv", "--write", "summary"]
    result = run_cli(*arguments)
    assert result.returncode == 0 and "did not write photos.summary.csv, because a summary requires" in result.stderr
    assert len(read_csv(tmp_path / "out/photos.csv")) == 2
    assert "1 clip: 1 skipped" in run_cli(*arguments).stderr


def test_batch_writes_crops_and_replaces_its_interrupted_ones(run_cli, tmp_path, portrait):
    clip = write_clip(tmp_path / "clip.mkv", [portrait] * 2)
    with open_journal(tmp_path) as journal:
        journal.record_started(journal.reserve_entry(clip), ["crops"])
    (tmp_path / "clip.crops/files.partial").mkdir(parents=True)
    (tmp_path / "clip.crops/files.partial/frame_000001_face_0.jpg").touch()
    arguments = ["track", ".", "--out-dir", ".", "--write", "crops"]
    assert "1 clip: 1 tracked; results" in run_cli(*arguments).stderr
    assert list_visible_files(tmp_path / "clip.crops") == {"frame_000001_face_0.jpg", "frame_000002_face_0.jpg"}
    assert "1 clip: 1 skipped; results" in run_cli(*arguments).stderr


def test_monitor_takes_a_batch_and_each_clip_has_its_own_events(run_cli, tmp_path, demo_images):
    eyes_open, eyes_closed = demo_images[0], demo_images[15]
    write_clip(tmp_path / "asleep.mp4", [eyes_open] * 40 + [eyes_closed] * 50)
    write_clip(tmp_path / "awake.mp4", [eyes_open] * 10)
    arguments = ["monitor", "asleep.mp4", "awake.mp4", "--out-dir", "out"]
    assert "pass --out-dir" in run_cli(*arguments[:3]).stderr
    assert run_cli(*arguments).returncode == 0
    assert "microsleep" in (tmp_path / "out/asleep.events.jsonl").read_text()
    assert (tmp_path / "out/awake.events.jsonl").read_text() == ""
    assert "Drowsiness detected" in (tmp_path / "out/asleep.html").read_text(encoding="utf-8")
    assert "2 skipped" in run_cli(*arguments).stderr
    assert "written with other settings" in run_cli(*arguments, "--forward", 10, 0).stderr
