"""Which files a job commits, and what it reports about them."""

import os
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from support import decode_video, read_csv, serve_mjpeg, write_clip

from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.errors import OutputError
from mvface.outputs.config import OutputConfig
from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.config import SourceConfig

VIDEO_PATH, CSV_PATH = Path("out/a.mp4"), Path("out/a.csv")
OUTPUTS = OutputConfig({"video": VIDEO_PATH, "csv": CSV_PATH}, overwrite=True)


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A job that may overwrite, and whose CSV file exists."""
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    CSV_PATH.write_text("old")
    images = list(np.random.default_rng(0).integers(0, 256, (90, 48, 64, 3), np.uint8))
    return Job(write_clip(Path("clip.mkv"), images), OUTPUTS)


def run_until_first_result(job):
    token = CancellationToken()
    return run_job(job, lambda *_: token.cancel(), token)


def list_output_names():
    return sorted(path.name for path in Path("out").iterdir())


def test_interrupted_file_commits_only_what_replaces_nothing(job):
    job_result = run_until_first_result(job)
    assert list_output_names() == ["a.csv", "a.mp4", "a.partial.csv"] and CSV_PATH.read_text() == "old"
    assert (job_result.written_paths, job_result.partial_paths) == ([VIDEO_PATH], [Path("out/a.partial.csv")])
    assert (
        len(read_csv(*job_result.partial_paths)) == len(decode_video(VIDEO_PATH)) == job_result.completeness.frame_count
    )


def test_interrupted_job_can_commit_nothing(job):
    assert run_until_first_result(replace(job, commits_interrupted=False)).written_paths == []
    assert list_output_names() == ["a.csv", "a.partial.csv", "a.partial.mp4"]


def test_interrupted_realtime_file_without_a_duration_replaces_nothing(job, portrait):
    clip = write_clip(Path("clip.h264"), [portrait] * 30)
    assert run_until_first_result(replace(job, source=clip, source_config=SourceConfig(realtime=True))).was_interrupted
    assert CSV_PATH.read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no FIFOs")
def test_video_from_a_pipe_with_audio_has_every_frame(job):
    images = list(np.random.default_rng(0).integers(0, 256, (400, 96, 128, 3), np.uint8))
    data = write_clip(Path("clip.ts"), images, audio_codec="aac").read_bytes()
    os.mkfifo(pipe := Path("pipe.ts"))
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    job_result = run_job(replace(job, source=pipe))
    assert not job_result.completeness.decode_error and len(decode_video(VIDEO_PATH)) == len(images)
    assert "the video lacks audio, because a pipe" in job_result.format_summary()


def test_stopping_a_stream_commits(job, portrait):
    with serve_mjpeg(portrait) as address:
        job_result = run_until_first_result(replace(job, source=f"http://{address}/video"))
    assert job_result.written_paths == OUTPUTS.paths and list_output_names() == ["a.csv", "a.csv.meta.json", "a.mp4"]
    assert len(read_csv(CSV_PATH)) == job_result.completeness.frame_count


def test_truncated_source_does_not_replace_an_output(job, run_cli):
    os.truncate(job.source, job.source.stat().st_size * 2 // 3)
    result = run_cli("track", job.source, "--csv", CSV_PATH, "--overwrite")
    assert result.returncode == 3 and "a.partial.csv" in result.stderr and "wrote" not in result.stderr
    assert CSV_PATH.read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot remove an open file")
@pytest.mark.parametrize(("name", "realtime"), [("csv", False), ("csv", True), ("report", True)])
def test_removed_output_directory_is_an_error_within_a_second(job, name, realtime):
    times_s = []

    def remove_directory(_, result):
        times_s.append(result.captured_s)
        shutil.rmtree("out", ignore_errors=True)

    outputs = OutputConfig({name: CSV_PATH}, overwrite=True)
    job = replace(job, driver_options=DriverOptions())
    with pytest.raises(OutputError, match="directory out was removed"):
        run_job(replace(job, outputs=outputs, source_config=SourceConfig(realtime=realtime)), remove_directory)
    assert times_s[-1] - times_s[0] <= 1


def test_pipe_that_closes_before_the_first_frame_leaves_no_file(job, monkeypatch):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        job_result = run_job(replace(job, outputs=replace(OUTPUTS, targets=OUTPUTS.targets | {"jsonl": Path("-")})))
    assert job_result.was_pipe_closed and list_output_names() == ["a.csv"] and CSV_PATH.read_text() == "old"


def test_stale_pts_is_renamed_if_there_is_no_face(run_cli):
    Image.new("RGB", (64, 64)).save("blank.png")
    Path("p.pts").write_text("old")
    result = run_cli("track", "blank.png", "--pts", "p.pts", "--overwrite")
    assert result.returncode == 0 and "wrote" not in result.stderr
    assert "did not write p.pts, because the image has no face; renamed the old file to p.previous.pts" in result.stderr
    assert not Path("p.pts").exists() and Path("p.previous.pts").read_text() == "old"


def test_skipped_files_are_counted_and_named(job):
    Path("frames").mkdir()
    Image.new("RGB", (64, 64)).save("frames/1.png")
    for index in range(12):
        Path(f"frames/{index}.txt").touch()
    summary = run_job(replace(job, source="frames", outputs=OutputConfig())).format_summary()
    assert "skipped 12 non-image files (0.txt, 1.txt, " in summary and "9.txt, and 2 more)" in summary


def test_failure_to_close_a_sink_does_not_hide_the_first_error(job, monkeypatch):
    monkeypatch.setattr(VideoWriter, "write", Mock(side_effect=OutputError("first error")))
    monkeypatch.setattr(VideoWriter, "close", Mock(side_effect=ValueError("second error")))
    with pytest.raises(OutputError, match="first error"):
        run_job(job)
