import os
import shutil
import sys

import av
import numpy as np
import pytest
from audio_support import decode_audio, requires_pulseaudio
from support import assert_cli_error, decode_video, read_csv, run_command

import mvface
from mvface.sources.factory import resolve_source

LIVE_ARGUMENTS = ("demo", "--realtime", "--end", 1, "--video", "out.mp4", "--csv", "out.csv")


@pytest.mark.parametrize("command", ["track", "monitor"])
def test_overlay_selects_the_layers(run_cli, tmp_path, portrait, command):
    changed_counts = []
    for layers in ("none", "box", "default,numbers"):
        assert run_cli(command, "demo", "--end", 0.01, "--video", f"{layers}.mp4", "--overlay", layers).returncode == 0
        ((_, image),) = decode_video(tmp_path / f"{layers}.mp4")
        changed_counts.append((np.abs(image.astype(int) - portrait).max(axis=2) > 50).sum())
    assert 0 == changed_counts[0] < changed_counts[1] < changed_counts[2]


def test_range_keeps_frame_numbers_and_timestamps_and_its_video_starts_at_zero(run_cli, tmp_path):
    result = run_cli("track", "demo", "--start", 7, "--end", "0:07.1", "--csv", "out.csv", "--video", "out.mp4")
    assert result.returncode == 0
    rows = read_csv(tmp_path / "out.csv")
    assert [row["frame"] for row in rows] == ["211", "212", "213"] and float(rows[0]["timestamp"]) == 7
    assert [time_s for time_s, _ in decode_video(tmp_path / "out.mp4")] == pytest.approx([0, 1 / 30, 2 / 30])
    assert [result.index for result in mvface.track("demo", start_s=7, end_s=7.1)] == [210, 211, 212]


def test_range_applies_to_each_clip_of_a_batch(run_cli, tmp_path):
    shutil.copy(resolve_source("demo"), tmp_path / "clip.mp4")
    arguments = ["track", "clip.mp4", "--out-dir", "out", "--write", "csv", "--start", 7.9]
    assert run_cli(*arguments).returncode == 0 and len(read_csv(tmp_path / "out" / "clip.csv")) == 3
    assert "1 skipped" in run_cli(*arguments).stderr


def test_driver_report_covers_only_the_range(run_cli, tmp_path):
    assert run_cli("monitor", "demo", "--start", 7, "--report", "out.html").returncode == 0
    assert "demo.mp4 · 1.0\u00a0s ·" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--overlay", "box,mesh"], 2, "'--overlay': names must be among contours, points"),
        (["--start", "1:75"], 2, "'--start': expected seconds, M:SS or H:MM:SS"),
        (["--start", 5, "--end", 2], 2, "the end (2 s) must be after the start (5 s)"),
        (["--end", 0], 2, "the end (0 s) must be after"),
        (["--start", "1:00:00"], 1, "from 1:00:00: its last frame is at 0:07.966"),
        (["--camera-mode", "hd"], 2, "expected WIDTHxHEIGHT@FPS"),
        (["--camera-mode", "@15"], 1, "--camera-mode requires a camera"),
        (["--microphone"], 1, "--microphone requires --video"),
        (["--microphone", "--video", "out.mp4"], 1, "it is not a camera or a live stream"),
    ],
)
def test_invalid_option_touches_no_output(run_cli, tmp_path, arguments, status, message):
    path = tmp_path / "out.csv"
    path.write_text("old")
    result = run_cli("track", "demo", "--csv", path, "--overwrite", *arguments)
    assert result.returncode == status and message in result.stderr
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@requires_pulseaudio
def test_microphone_is_recorded_only_on_request(run_cli, tmp_path, start_pulseaudio):
    start_pulseaudio("module-null-source")
    assert run_cli("track", *LIVE_ARGUMENTS).returncode == 0
    with av.open(tmp_path / "out.mp4") as container:
        assert not container.streams.audio
    assert run_cli("track", *LIVE_ARGUMENTS, "--microphone", "--overwrite").returncode == 0
    times_s, _ = decode_audio(tmp_path / "out.mp4")
    assert times_s[-1] == pytest.approx(decode_video(tmp_path / "out.mp4")[-1][0] + 1 / 30, abs=0.05)


@requires_pulseaudio
@pytest.mark.parametrize("modules", [[], ["module-null-sink"]], ids=["no device", "only a speaker"])
def test_missing_microphone_touches_no_output(run_cli, tmp_path, start_pulseaudio, modules):
    start_pulseaudio(*modules)
    assert_cli_error(run_cli("track", *LIVE_ARGUMENTS, "--microphone"), "cannot open the microphone: none is connected")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="requires ALSA")
def test_alsa_prints_nothing_beside_the_error(tmp_path):
    mvface.Tracker()  # or the command would print the compilation notice
    environment = os.environ | {"PULSE_SERVER": f"unix:{tmp_path}/none", "ALSA_CONFIG_PATH": f"{tmp_path}/none"}
    result = run_command("track", *LIVE_ARGUMENTS, "--microphone", cwd=tmp_path, env=environment)
    assert_cli_error(result, "cannot open the microphone")
