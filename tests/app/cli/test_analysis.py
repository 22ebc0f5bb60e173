"""Tables of photos, Parquet, the metadata file, crops and the summary, through the command."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from process_support import requires_posix
from support import assert_cli_error, read_csv, serve_mjpeg, write_clip

import mvface
from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.outputs.config import OutputConfig
from mvface.tracking.config import TrackerConfig


@pytest.fixture
def clip(tmp_path, portrait):
    return write_clip(tmp_path / "clip.mp4", [portrait, portrait, portrait * 0])


@pytest.fixture
def photos(tmp_path, portrait):
    """Two directories, with one name in both. The second photo has two faces."""
    for name, image in {"a/1.png": portrait, "=b/1.png": np.hstack([portrait] * 2), "a/2.png": portrait * 0}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(tmp_path / name, image)


def list_names(directory="."):
    return sorted(path.name for path in Path(directory).iterdir())


@pytest.mark.parametrize("sources", [["=b", "a"], ["=b/1.png", "a/1.png", "a/2.png", "./a/1.png"], ["**/*.png"]])
def test_photos_give_one_table_with_distinct_text_file_names(run_cli, photos, sources):
    assert run_cli("track", *sources, "--csv", "out.csv", "--parquet", "out.parquet").returncode == 0
    rows = [(row["file"], row["face_id"]) for row in read_csv(Path("out.csv"))]
    assert rows == [("./=b/1.png", "0"), ("./=b/1.png", "1"), ("a/1.png", "0"), ("a/2.png", "")]
    assert pq.read_table("out.parquet")["file"].to_pylist() == ["=b/1.png", "=b/1.png", "a/1.png", "a/2.png"]


def test_unreadable_photos_are_named_and_the_rest_are_kept(run_cli, photos, caplog):
    Path("a/0.png").write_text("not an image")
    Path("a/notes.txt").touch()
    result = run_cli("track", "a", "missing.jpg", "--csv", "out.csv")
    assert result.returncode == 3 and all(name in result.stderr for name in ("0.png", "notes.txt"))
    assert "missing.jpg" in caplog.text
    assert [row["file"] for row in read_csv(Path("out.csv"))] == ["a/1.png", "a/2.png"]


@pytest.mark.parametrize(("is_clip", "expected_face_counts"), [(True, [1, 1, 1]), (False, [2, 2, 2])])
def test_directory_of_one_size_is_tracked_only_if_it_is_a_clip(tmp_path, portrait, is_clip, expected_face_counts):
    for index in range(3):
        cv2.imwrite(tmp_path / f"{index}.bmp", np.roll(np.hstack([portrait] * 2), index * (2 if is_clip else 90), 1))
    assert [len(result.faces) for result in mvface.track(tmp_path)] == expected_face_counts


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["*.jpg"], "*.jpg"),
        (["a/*.png", "--csv", "a/2.png", "--overwrite"], "frame of the source"),
        (["a/*.png", "--summary", "people.csv", "--csv", "out.csv"], "a summary requires a video"),
        (["a/*.png", "--crops", "a"], "holds the source's images"),
        (["clip.mp4", "--crops", "clip.mp4"], "not a directory"),
        (["clip.mp4", "--crops", "x/y"], "directory x does not exist"),
        (["clip.mp4", "--crops", "out", "--csv", "out"], "two outputs"),
    ],
)
def test_invalid_input_is_rejected_before_any_output(run_cli, photos, clip, arguments, cause):
    assert_cli_error(run_cli("track", *arguments), cause)
    assert list_names() == ["=b", "a", "clip.mp4"]


@pytest.mark.parametrize("other_source", ["clip.mp4", "rtsp://user:SECRET@127.0.0.1/a.png", "out.csv"])
def test_photo_with_another_kind_of_source_is_a_usage_error(run_cli, photos, other_source):
    result = run_cli("track", "a/1.png", other_source)
    assert result.returncode == 2 and "pass --out-dir" in result.stderr and "SECRET" not in result.stderr


def test_metadata_is_in_the_parquet_file_and_beside_the_csv_without_credentials(run_cli, portrait, models):
    outputs = OutputConfig({"csv": Path("a.csv"), "parquet": Path("a.parquet"), "report": Path("a.html")})
    token = CancellationToken()
    with serve_mjpeg(portrait) as address:
        job = Job(f"http://user:SECRET@{address}/app/SECRET?key=SECRET", outputs, TrackerConfig(max_faces=2))
        job = replace(job, driver_options=DriverOptions())
        run_job(job, lambda *_: token.cancel(), token)
    metadata = json.loads(Path("a.csv.meta.json").read_text())
    assert metadata == json.loads(pq.read_metadata("a.parquet").metadata[b"mvface"])
    assert (metadata["version"], metadata["model_hash"]) == (mvface.__version__, models.model_hash)
    assert metadata["source"] == f"http://{address}" and metadata["settings"]["max_faces"] == 2
    assert all(b"SECRET" not in path.read_bytes() for path in Path().iterdir())


def test_metadata_file_replaces_only_its_own_kind(run_cli, clip, caplog):
    path = Path("a.csv.meta.json")
    for method in ("clm", "smr"):
        run_cli("track", clip, "--csv", "a.csv", "--overwrite", "--method", method)
        assert json.loads(path.read_text())["settings"]["method"] == method
    path.write_text('{"notes": "user data"}')
    assert run_cli("track", clip, "--csv", "a.csv", "--overwrite").returncode == 0
    assert "user data" in path.read_text() and "mvface did not write it" in caplog.text


@requires_posix
def test_pipes_get_their_content_and_no_metadata_file(run_cli, clip):
    readers = []
    for name in ("a.csv", "a.parquet"):
        os.mkfifo(name)
        readers.append(os.fdopen(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb"))
    assert run_cli("track", clip, "--csv", "a.csv", "--parquet", "a.parquet", "--fields", "pose").returncode == 0
    with readers[0], readers[1]:
        assert len(readers[0].read().splitlines()) == 4 and len(pq.read_table(pa.py_buffer(readers[1].read()))) == 3
    assert list_names() == ["a.csv", "a.parquet", "clip.mp4"]


def test_crops_replace_only_an_earlier_run_and_only_with_overwrite(run_cli, clip, photos, portrait):
    assert run_cli("track", clip, "--crops", "crops").returncode == 0
    assert list_names("crops") == ["frame_000001_face_0.jpg", "frame_000002_face_0.jpg"]
    expected = mvface.align_face(portrait, mvface.fit(portrait)[0])
    assert np.abs(cv2.imread("crops/frame_000001_face_0.jpg") - expected.astype(int)).mean() < 6
    Path("crops/user.jpg").touch()
    assert_cli_error(run_cli("track", "a/1.png", "--crops", "crops"), "--overwrite")
    assert run_cli("track", "a/1.png", "--crops", "crops", "--overwrite").returncode == 0
    assert list_names("crops") == ["frame_000001_face_0_1.jpg", "user.jpg"]


def test_overwriting_crops_deletes_only_the_unchanged_files_of_an_earlier_run(
    run_cli, tmp_path, portrait, photos, caplog
):
    run_cli("track", write_clip(tmp_path / "clip.mp4", [portrait] * 3), "--crops", "crops")
    shutil.copy("crops/frame_000001_face_0.jpg", "crops/frame_000001_face_0_copy.jpg")
    for name in ("frame_000001_face_0_retouched.jpg", "frame_000002_face_0.jpg"):
        Image.open("crops/frame_000001_face_0.jpg").rotate(5).save(f"crops/{name}")  # Pillow keeps the comments
    assert run_cli("track", "a/1.png", "--crops", "crops", "--overwrite").returncode == 0
    kept_names = ["frame_000001_face_0_copy.jpg", "frame_000001_face_0_retouched.jpg", "frame_000002_face_0.jpg"]
    assert list_names("crops") == ["frame_000001_face_0_1.jpg", *kept_names]
    assert "kept 3 old files in crops" in caplog.text


def test_crops_of_a_truncated_video_do_not_replace_earlier_ones(run_cli, clip, demo_images):
    run_cli("track", clip, "--crops", "crops")
    path = write_clip(Path("truncated.mkv"), demo_images[:60])
    os.truncate(path, path.stat().st_size * 2 // 3)
    result = run_cli("track", path, "--crops", "crops", "--overwrite")
    assert result.returncode == 3 and "files.partial" in result.stderr
    assert len(list_names("crops")) == 3 and list_names("crops/files.partial")[0] == "frame_000001_face_0.jpg"


def test_unreadable_photo_does_not_keep_the_old_table(run_cli, photos):
    Path("out.csv").write_text("old")
    Path("a/0.png").write_text("not an image")
    assert run_cli("track", "a/*.png", "--csv", "out.csv", "--overwrite").returncode == 3
    assert [row["file"] for row in read_csv(Path("out.csv"))] == ["a/1.png", "a/2.png"]
    assert json.loads(Path("out.csv.meta.json").read_text())["completeness"]["is_complete"] is False


@pytest.mark.parametrize("name", ["out.png", "out.JPG"])
def test_photo_gives_an_annotated_image(run_cli, photos, clip, portrait, name):
    assert run_cli("track", "a/1.png", "--video", name).returncode == 0
    error = np.abs(cv2.imread(name) - mvface.draw(portrait, mvface.fit(portrait)).astype(int)).mean()
    assert error < (0.01 if name == "out.png" else 2) < np.abs(cv2.imread(name) - portrait.astype(int)).mean()
    assert_cli_error(run_cli("track", clip, "--video", "clip.png"), "requires one image as SOURCE")


def test_summary_counts_the_blinks_of_the_demo(run_cli):
    assert run_cli("track", "demo", "--summary", "people.csv").returncode == 0
    (row,) = read_csv(Path("people.csv"))
    assert (row["time_in_view_s"], row["blink_count"]) == ("8.000", "3")


def test_batch_writes_parquet_and_summary_and_resumes(run_cli, portrait):
    write_clip(Path("clip.mkv"), [portrait, portrait, portrait * 0])
    arguments = ["track", ".", "--out-dir", ".", "--write", "parquet", "--write", "summary", "--write", "csv"]
    assert "1 clip: 1 tracked; results" in run_cli(*arguments).stderr
    assert "1 clip: 1 skipped; results" in run_cli(*arguments).stderr
    assert len(pq.read_table("clip.parquet")) == 3 and read_csv(Path("clip.summary.csv"))[0]["frame_count"] == "2"
