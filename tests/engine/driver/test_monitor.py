"""End-to-end tests of the driver monitor, through `mvface monitor`."""

import json
from html.parser import HTMLParser
from urllib.parse import unquote

import numpy as np
import pytest
from support import assert_cli_error, decode_video, read_csv, run_command, write_clip

from mvface.rendering.colors import ALERT_COLOR


class ReportParser(HTMLParser):
    """Collects the tag names, URLs and text of an HTML page."""

    def __init__(self):
        super().__init__()
        self.tags, self.urls, self.text = set(), [], ""

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.urls += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def count_alert_pixels(image):
    return (np.abs(image[:60] - np.array(ALERT_COLOR[::-1])) < 25).all(axis=2).sum()


def test_monitor_command_names_a_missing_settings_file(tmp_path):
    assert_cli_error(run_command("monitor", "demo", "--settings", tmp_path / "car.toml"), "car.toml: No such file")


def test_monitor_command_writes_events_report_and_annotated_video(tmp_path, demo_images):
    eyes_open, eyes_closed = demo_images[0], demo_images[15]
    images = [eyes_open] * 10 + [eyes_closed] * 4 + [eyes_open] * 16 + [eyes_closed] * 45
    clip_path = write_clip(tmp_path / "<script>alert(1)&amp;.mp4", images)
    output_options = "--events", "-", "--report", "out.html", "--video", "out.mp4", "--csv", "out.csv"
    result = run_command("monitor", clip_path, *output_options, cwd=tmp_path)
    assert result.returncode == 0 and "1 microsleep, 1 blink" in result.stderr
    blink, microsleep = map(json.loads, result.stdout.splitlines())
    assert blink == pytest.approx({"kind": "blink", "start_s": 0.33, "end_s": 0.47, "onset_s": 0.33}, abs=0.04)
    assert microsleep == pytest.approx({"kind": "microsleep", "start_s": 2, "end_s": 2.47, "onset_s": 1}, abs=0.07)
    rows = read_csv(tmp_path / "out.csv")
    assert len(rows) == len(images) and (rows[0]["alert"], rows[0]["zone"], rows[0]["perclos"]) == ("", "", "")
    assert [rows[-1][name] for name in ("attention", "zone", "alert")] == ["eyes shut", "", "microsleep"]

    output_images = [image for _, image in decode_video(tmp_path / "out.mp4")]
    assert count_alert_pixels(output_images[70]) > count_alert_pixels(output_images[50]) + 3000

    report = ReportParser()
    report.feed((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert clip_path.name in report.text and "script" not in report.tags
    assert "safety device" in report.text
    (url,) = report.urls
    assert url.startswith("data:image/jpeg")


def test_batch_has_one_index_that_lists_earlier_and_failed_clips_and_replaces_no_other_file(tmp_path, demo_images):
    write_clip(tmp_path / "<b>#1 é.mp4", [demo_images[0]] * 5 + [demo_images[15]] * 40)
    write_clip(tmp_path / "awake.mp4", [demo_images[0]] * 5)
    (tmp_path / "broken.mp4").write_text("not a video")
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    (output_directory / "index.html").write_text("the user's page")
    assert run_command("monitor", "<b>#1 é.mp4", "--out-dir", "out", cwd=tmp_path).returncode == 0
    result = run_command("monitor", "awake.mp4", "broken.mp4", "--out-dir", "out", cwd=tmp_path)
    assert result.returncode == 1 and "index (2).html" in result.stderr
    assert sorted(path.name for path in output_directory.glob("index*")) == ["index (2).html", "index.html"]
    assert (output_directory / "index.html").read_text() == "the user's page"
    index = ReportParser()
    index.feed((output_directory / "index (2).html").read_text(encoding="utf-8"))
    assert [(output_directory / unquote(url)).is_file() and "#" not in url for url in index.urls] == [True, True]
    assert "<b>#1 é.mp4" in index.text and "b" not in index.tags
    assert "Drowsiness detected" in index.text and "broken.mp4No report" in index.text


def test_driver_demo_shows_a_glance_a_yawn_and_a_closure():
    events = [json.loads(line) for line in run_command("monitor", "demo-driver", "--events", "-").stdout.splitlines()]
    onsets_s = {event["kind"]: event["onset_s"] for event in events if event["kind"] != "blink"}
    assert onsets_s == pytest.approx(
        {"long_distraction": 4.2, "yawn": 10.5, "microsleep": 15.7, "sleep": 15.7}, abs=0.4
    )
