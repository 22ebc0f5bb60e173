"""What a run left out appears in its summary, its report and its metadata."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from audio_support import decode_audio
from support import decode_video, read_csv, write_clip

from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.outputs.config import OutputConfig

NOISE = list(np.random.default_rng(0).integers(0, 256, (90, 48, 64, 3), np.uint8))
TARGETS = {"csv": "a.csv", "summary": "people.csv", "parquet": "a.parquet", "report": "a.html"}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("ending", ["complete", "truncated", "interrupted"])
def test_every_output_with_metadata_says_how_far_the_run_got(portrait, ending):
    clip = write_clip(Path("drive.mkv").absolute(), [np.roll(portrait, index, 1) for index in range(240)])
    if ending == "truncated":
        os.truncate(clip, clip.stat().st_size * 3 // 4)
    token = CancellationToken()

    def cancel_midway(_, result):
        if ending == "interrupted" and result.index == 150:
            token.cancel()

    outputs = OutputConfig({name: Path(target) for name, target in TARGETS.items()})
    summary = run_job(Job(clip, outputs, driver_options=DriverOptions()), cancel_midway, token).format_summary()

    record = json.loads(Path("a.csv.meta.json").read_text())["completeness"]
    assert record == json.loads(Path("people.csv.meta.json").read_text())["completeness"]
    assert record == json.loads(pq.read_schema("a.parquet").metadata[b"mvface"])["completeness"]
    rows, report, is_complete = (
        read_csv(Path("a.csv")),
        Path("a.html").read_text(encoding="utf-8"),
        ending == "complete",
    )
    assert (record["is_complete"], record["frame_count"]) == (is_complete, len(rows))
    assert (record["last_timestamp_s"], record["expected_end_s"]) == pytest.approx(
        (float(rows[-1]["timestamp"]), 8), abs=0.01
    )
    assert ("No drowsiness or distraction detected" in report) == is_complete
    assert ("Only part of the drive was analyzed" in report) != is_complete
    assert is_complete or all(f"{ending} a" in text for text in (summary, report, record["omissions"][0]))
    assert str(clip.parent) not in report


@pytest.mark.parametrize(("max_faces", "expected"), [(1, True), (2, True), (3, False)])
def test_summary_says_when_faces_were_left_out(run_cli, portrait, max_faces, expected):
    clip = write_clip(Path("three.mp4"), [np.hstack([portrait[::2, ::2]] * 3)] * 5)
    result = run_cli("track", clip, "--summary", "people.csv", "--max-faces", max_faces)
    assert ("raise --max-faces" in result.stderr) == expected
    assert json.loads(Path("people.csv.meta.json").read_text())["completeness"]["has_omitted_faces"] == expected


def test_one_face_gets_no_hint(run_cli):
    assert "--max-faces" not in run_cli("track", "demo").stderr


def test_summary_says_that_similar_photos_were_tracked_as_a_clip(run_cli, portrait):
    Path("group").mkdir()
    for index in range(3):
        cv2.imwrite(f"group/{index}.bmp", np.hstack([portrait] * 2))
    summary = run_cli("track", "group").stderr
    assert "raise --max-faces" in summary and "tracked the images as one clip" in summary
    assert "--" not in run_cli("track", "group", "--independent").stderr


@pytest.mark.parametrize("audio_codec", ["aac", "pcm_s16le"])
@pytest.mark.parametrize(("arguments", "expected_s"), [([], 3), (["--start", 0.3], 2.7), (["--end", 2], 2)])
def test_audio_that_outlasts_the_video_is_kept(run_cli, audio_codec, arguments, expected_s):
    clip = write_clip(Path("a.mkv"), NOISE, [index / 100 for index in range(90)], audio_codec=audio_codec)
    assert "audio" not in run_cli("track", clip, "--video", "out.mp4", *arguments).stderr
    assert decode_audio("out.mp4")[0][-1] == pytest.approx(expected_s, abs=0.1)


def test_audio_in_an_unknown_codec_is_reported(run_cli):
    clip = write_clip(Path("a.mkv"), NOISE, audio_codec="aac")
    clip.write_bytes(clip.read_bytes().replace(b"A_AAC", b"A_XYZ", 1))
    result = run_cli("track", clip, "--video", "out.mp4")
    assert result.returncode == 0 and "the video lacks audio, because the audio's codec" in result.stderr
    assert len(decode_video("out.mp4")) == 90


def test_corrupt_audio_is_reported(run_cli):
    clip = write_clip(Path("a.mkv"), NOISE, audio_codec="mp2")
    with av.open(clip) as container:
        packet = [bytes(packet) for packet in container.demux(audio=0)][60]
    clip.write_bytes(clip.read_bytes().replace(packet, b"\x01" * len(packet)))
    assert "audio cannot be decoded" in run_cli("track", clip, "--video", "out.mp4").stderr
    assert decode_audio("out.mp4")[0][-1] == pytest.approx(3, abs=0.1)


def test_audio_of_a_finished_hls_playlist_is_kept(run_cli, tmp_path):
    write_clip(tmp_path / "a.m3u8", NOISE, audio_codec="aac", hls_playlist_type="vod")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        result = run_cli("track", f"http://127.0.0.1:{server.server_port}/a.m3u8", "--video", "out.mp4")
        server.shutdown()
    assert result.returncode == 0 and "lacks audio" not in result.stderr
    assert decode_audio("out.mp4")[0][-1] == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("rate_hz", [8000, 11_025])
def test_mp3_that_mp4_cannot_hold_is_encoded_as_aac(run_cli, rate_hz):
    def add_audio(container, _):
        stream = container.add_stream("libmp3lame", rate_hz, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32(np.sin([np.arange(3 * rate_hz)])) / 2, "fltp", "mono")
        frame.sample_rate, frame.pts = rate_hz, 0
        container.mux(stream.encode(frame) + stream.encode())

    clip = write_clip(Path("a.mkv"), NOISE, prepare=add_audio)
    assert run_cli("track", clip, "--video", "out.mp4").returncode == 0
    with av.open("out.mp4") as container:
        assert container.streams.audio[0].codec_context.name == "aac"
    times_s, samples = decode_audio("out.mp4")
    assert len(decode_video("out.mp4")) == 90 and times_s[-1] > 2.8 and samples.max() > 0.3
