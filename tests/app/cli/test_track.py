import json
import os
import signal
import socket
import struct
import subprocess
from contextlib import suppress

import av
import cv2
import numpy as np
import pytest
from process_support import IS_WINDOWS, requires_posix
from support import COMMAND, assert_cli_error, decode_video, read_csv, run_command, wait_until, write_clip

import mvface
from mvface.geometry.rotation import compute_openface_angles_rad, compute_opentrack_angles_deg
from mvface.rendering.rasterizer import warm_up_rasterizer
from mvface.training.datasets.annotation_files import read_pts

LIVE_RECORDING_COMMAND = [*COMMAND, "track", "demo", "--realtime", "--video", "out.mp4", "--csv", "out.csv"]


@pytest.fixture(scope="module", autouse=True)
def warm_kernel_cache():
    """On a cold cache, a subprocess would print the compilation notice, or exceed a file size limit."""
    mvface.Tracker()
    warm_up_rasterizer()


@pytest.fixture
def clip(tmp_path, portrait):
    """Two frames with a face, then one without."""
    return write_clip(tmp_path / "clip.mp4", [portrait, portrait, portrait * 0])


def decode_truncated_video(path):
    frames = []
    with av.open(path) as container, suppress(av.InvalidDataError):
        frames.extend(container.decode(video=0))
    return frames


def test_track_writes_annotated_video_and_one_row_per_frame(tmp_path, clip):
    result = run_command("track", clip, "--video", "out.mp4", "--csv", "out.csv", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    (summary,) = result.stderr.splitlines()
    assert "3 frames" in summary and "2 with a face" in summary

    rows = read_csv(tmp_path / "out.csv")
    assert [(row["frame"], row["face_id"], row["success"]) for row in rows] == [
        ("1", "0", "1"),
        ("2", "0", "1"),
        ("3", "", "0"),
    ]
    face_row, _, no_face_row = rows
    assert float(no_face_row["timestamp"]) == pytest.approx(2 / 30, abs=1e-6)
    assert no_face_row["x_0"] == no_face_row["roll"] == ""
    landmarks = np.array([(face_row[f"x_{index}"], face_row[f"y_{index}"]) for index in range(68)], float)
    assert landmarks == pytest.approx(next(mvface.track(clip)).faces[0].landmarks, abs=0.006)
    assert face_row["region"] == "2"

    annotated, original = decode_video(tmp_path / "out.mp4"), decode_video(clip)
    assert [time_s for time_s, _ in annotated] == pytest.approx([time_s for time_s, _ in original])
    difference = np.abs(annotated[0][1].astype(int) - original[0][1]).max(axis=2)
    x, y = np.rint(landmarks).astype(int).T
    assert np.median(difference[y, x]) > 30 > 4 * np.median(difference)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "not a video"),
        ("text.avi", b"not a video at all\n" * 99, "not a video"),
        ("text.txt", b"not a video at all\n" * 999, "no video"),
        ("text.jpg", b"hello", "not an image"),
    ],
    ids=["missing", "empty", "avi", "txt", "jpg"],
)
def test_unreadable_source_prints_one_line_and_creates_no_output(run_cli, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = run_cli("track", name, "--csv", "out.csv")
    assert_cli_error(result, cause)
    assert name in result.stderr and not (tmp_path / "out.csv").exists()


def test_overwrite_is_required_for_outputs_and_never_applies_to_the_source(run_cli, tmp_path, clip):
    original_bytes = clip.read_bytes()
    csv_path = tmp_path / "old.csv"
    csv_path.write_text("user data")
    (os.link if IS_WINDOWS else os.symlink)(clip, tmp_path / "link.mp4")  # on Windows, a symlink requires a privilege
    assert_cli_error(run_cli("track", clip, "--csv", csv_path), "--overwrite")
    assert_cli_error(run_cli("track", clip, "--video", "link.mp4", "--overwrite"), "it is the source")
    assert_cli_error(run_cli("track", clip.as_uri(), "--video", clip, "--overwrite"), "it is the source")
    assert (csv_path.read_text(), clip.read_bytes()) == ("user data", original_bytes)
    assert run_cli("track", clip, "--csv", csv_path, "--overwrite").returncode == 0
    assert len(read_csv(csv_path)) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--csv", "missing/out.csv"], "directory missing does not exist"),
        (["--video", "out.gif"], "extension must be one of"),
        (["--video", "out.mp4", "--csv", "./out.mp4"], "two outputs"),
        (["--models", "."], "manifest.json"),
    ],
)
def test_invalid_path_is_rejected_before_any_output_is_created(run_cli, tmp_path, arguments, cause):
    assert_cli_error(run_cli("track", "demo", *arguments), cause)
    assert list(tmp_path.iterdir()) == []


@requires_posix
@pytest.mark.parametrize("signal_number", [signal.SIGTERM])
def test_signal_finalizes_the_outputs(tmp_path, signal_number):
    csv_path = tmp_path / "out.partial.csv"
    with subprocess.Popen(LIVE_RECORDING_COMMAND, cwd=tmp_path) as process:
        wait_until(lambda: csv_path.exists() and csv_path.stat().st_size > 5000)
        process.send_signal(signal_number)
    assert process.returncode == 128 + signal_number
    assert 0 < len(decode_video(tmp_path / "out.mp4")) == len(read_csv(tmp_path / "out.csv")) < 240


def test_live_recording_is_playable_after_sigkill(tmp_path):
    csv_path = tmp_path / "out.partial.csv"
    with subprocess.Popen(LIVE_RECORDING_COMMAND, cwd=tmp_path) as process:
        wait_until(lambda: csv_path.exists() and any(float(row["timestamp"] or 0) > 3 for row in read_csv(csv_path)))
        process.kill()
    assert decode_video(tmp_path / "out.partial.mp4")[-1][0] > float(read_csv(csv_path)[-1]["timestamp"]) - 2


@requires_posix
@pytest.mark.parametrize(
    ("option", "name", "read_output"), [("--video", "out.mp4", decode_truncated_video), ("--csv", "out.csv", read_csv)]
)
def test_full_disk_is_reported_and_partial_output_is_readable(tmp_path, option, name, read_output):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    (tmp_path / name).write_text("old")
    partial_name = name.replace(".", ".partial.")
    result = run_command("track", "demo", option, name, "--overwrite", cwd=tmp_path, preexec_fn=limit_file_size)
    assert_cli_error(result, f"cannot write {name}: File too large; what was written is in {partial_name}")
    assert (tmp_path / name).read_text() == "old"
    records = read_output(tmp_path / partial_name)
    assert 20 < len(records) < 240 and (option == "--video" or records[-1]["mouth_opening"])


@requires_posix
@pytest.mark.parametrize(("option", "name"), [("--parquet", "out.parquet"), ("--crops", "crops")])
def test_full_disk_is_reported_for_parquet_and_crops(tmp_path, clip, option, name):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    result = run_command("track", clip, option, name, cwd=tmp_path, preexec_fn=limit_file_size)
    assert_cli_error(result, f"cannot write {name}: File too large")
    assert not (tmp_path / name).exists()


def test_truncated_video_is_tracked_and_exits_with_3(run_cli, tmp_path, demo_images):
    path = write_clip(tmp_path / "truncated.mkv", demo_images[:60])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    result = run_cli("track", path, "--csv", "out.csv")
    assert result.returncode == 3 and "is truncated after" in result.stderr
    assert f"{len(read_csv(tmp_path / 'out.csv'))} frames" in result.stderr


def test_jsonl_on_stdout_matches_csv_and_closed_pipe_exits_with_141(tmp_path):
    command = [*COMMAND, "track", "demo", "--realtime", "--jsonl", "-", "--csv", "out.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        frame = json.loads(process.stdout.readline())
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
    row = read_csv(tmp_path / "out.csv")[0]
    (face,) = frame["faces"]
    assert frame["frame"] == int(row["frame"]) and face["landmarks"][30] == [float(row["x_30"]), float(row["y_30"])]
    assert face["position_mm"] == [float(row[f"pose_T{axis}"]) for axis in "xyz"]
    expected_rad = compute_openface_angles_rad((face["pitch"], face["yaw"], face["roll"]), face["position_mm"])
    assert [float(row[f"pose_R{axis}"]) for axis in "xyz"] == pytest.approx(expected_rad, abs=4e-4)


def test_pts_is_written_for_images_only(run_cli, tmp_path, portrait, clip):
    cv2.imwrite(tmp_path / "a.png", portrait)
    assert run_cli("track", "a.png", "--pts", "a.pts").returncode == 0
    assert read_pts(tmp_path / "a.pts") == pytest.approx(mvface.fit(portrait)[0].landmarks, abs=0.002)
    assert_cli_error(run_cli("track", clip, "--pts", "b.pts"), "requires an image")


def test_opentrack_receives_one_packet_per_frame_with_a_face(run_cli, clip):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        assert run_cli("track", clip, "--opentrack", f"127.0.0.1:{listener.getsockname()[1]}").returncode == 0
        first_packet, _ = listener.recv(99), listener.recv(99)
        with pytest.raises(BlockingIOError):
            listener.recv(99)
    (face,) = next(mvface.track(clip)).faces
    expected = *np.divide(face.position_mm, (10, -10, 10)), *compute_opentrack_angles_deg(face.pose, face.position_mm)
    assert struct.unpack("<6d", first_packet) == pytest.approx(expected)


def test_rotate_option_turns_video_and_coordinates(run_cli, tmp_path, portrait):
    clip = write_clip(tmp_path / "sideways.mp4", [np.rot90(portrait)] * 2)
    run_cli("track", clip, "--rotate", "90", "--csv", tmp_path / "out.csv", "--video", tmp_path / "out.mp4")
    assert decode_video(tmp_path / "out.mp4")[0][1].shape == portrait.shape
    assert abs(float(read_csv(tmp_path / "out.csv")[0]["roll"])) < 10


def test_fields_selects_the_column_groups(run_cli, tmp_path, clip):
    assert run_cli("track", clip, "--csv", tmp_path / "a.csv", "--fields", "Mouth, 3d").returncode == 0
    columns = list(read_csv(tmp_path / "a.csv")[0])
    assert columns[:7] == ["frame", "face_id", "timestamp", "confidence", "success", "mouth_opening", "X_0"]
    assert columns[-1] == "Z_67"


def test_unknown_field_group_is_rejected_before_any_output(run_cli, tmp_path, clip):
    result = run_cli("track", clip, "--csv", tmp_path / "a.csv", "--fields", "gaze,nose")
    assert result.returncode == 2 and "among pose, landmarks" in result.stderr and "got 'nose'" in result.stderr
    assert list(tmp_path.iterdir()) == [clip]


@requires_posix
def test_closed_standard_output_is_an_error(clip):
    assert_cli_error(run_command("track", clip, "--csv", "-", preexec_fn=lambda: os.close(1)), "output: it is closed")
