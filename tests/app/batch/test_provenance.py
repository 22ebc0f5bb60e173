from dataclasses import replace

import pytest

import mvface
from mvface.app.batch import runner
from mvface.app.batch.provenance import compute_provenance
from mvface.app.runtime.job import Job
from mvface.errors import SourceError
from mvface.outputs.config import OutputConfig
from mvface.sources.config import SourceConfig
from mvface.sources.time_range import TimeRange
from mvface.tracking.config import TrackerConfig

JOB = Job("demo")


def test_provenance_depends_on_the_clip_and_on_every_setting(tmp_path):
    clip = tmp_path / "clip.mp4"
    with pytest.raises(SourceError, match=r"clip\.mp4"):
        compute_provenance(clip, JOB, "hash")
    clip.write_text("a")
    original = compute_provenance(clip, JOB, "hash")
    for setting in ({"max_faces": 2}, {"method": "smr"}, {"smoothing": 0.0}, {"focal_px": 500.0}):
        assert compute_provenance(clip, replace(JOB, tracker_config=TrackerConfig(**setting)), "hash") != original
    assert compute_provenance(clip, replace(JOB, source_config=SourceConfig(folder_rate_hz=10.0)), "hash") != original
    for time_range in (TimeRange(start_s=1), TimeRange(end_s=1)):
        assert (
            compute_provenance(clip, replace(JOB, source_config=SourceConfig(time_range=time_range)), "hash")
            != original
        )
    for layers in (None, frozenset({"box"})):
        assert compute_provenance(clip, replace(JOB, outputs=OutputConfig(layers=layers)), "hash") != original
    assert compute_provenance(clip, replace(JOB, tracker_config=TrackerConfig(models="moved")), "hash") == original
    clip.write_text("ab")
    assert compute_provenance(clip, JOB, "hash") != original


def test_provenance_of_a_directory_depends_only_on_its_images(tmp_path):
    (tmp_path / "1.png").touch()
    original = compute_provenance(tmp_path, JOB, "hash")
    (tmp_path / "notes.txt").write_text("notes")
    assert compute_provenance(tmp_path, JOB, "hash") == original
    (tmp_path / "1.png").rename(tmp_path / "2.png")
    assert compute_provenance(tmp_path, JOB, "hash") != original


def test_stale_output_is_an_error_that_names_the_cause(run_cli, monkeypatch, models, write_tiny_clip):
    arguments = ["track", write_tiny_clip("clip.mp4"), "--out-dir", "out", "--write", "csv"]
    assert run_cli(*arguments).returncode == 0
    assert "clip.csv was written with other settings; pass --overwrite" in run_cli(*arguments, "--independent").stderr
    monkeypatch.setattr(runner, "load_models", lambda _: replace(models, model_hash="retrained"))
    assert "clip.csv was written with other models; pass --overwrite" in run_cli(*arguments).stderr
    monkeypatch.setattr(mvface, "__version__", "99.0")
    result = run_cli(*arguments)
    assert result.returncode == 1 and "by another version of mvface; pass --overwrite" in result.stderr
    assert "1 tracked" in run_cli(*arguments, "--overwrite").stderr
    assert "1 skipped" in run_cli(*arguments).stderr
