import cv2
import numpy as np
import pytest
from audio_support import decode_audio, requires_pulseaudio
from support import decode_video, read_csv, serve_mjpeg


@pytest.fixture
def start_recording(window, wait_until):
    """Starts a recording, and returns its recorder once it has written `frame_count` frames."""

    def start_recording(frame_count):
        wait_until(window.recording.record_action.isEnabled)
        window.recording.record_action.trigger()
        recorder = window.recording.recorder
        wait_until(lambda: recorder.frame_count >= frame_count)
        return recorder

    return start_recording


def read_frame_times_s(path):
    return [time_s for time_s, _ in decode_video(path)]


def count_changed_pixels(video_path, original):
    _, first_image = decode_video(video_path)[0]
    return (np.abs(first_image.astype(int) - original).max(axis=2) > 80).sum()


def test_stream_recording_keeps_timing_and_stores_no_password(
    window, start_recording, wait_until, list_outputs, settings_path, portrait
):
    view, record_action = window.video_view, window.recording.record_action
    with serve_mjpeg(portrait) as address:
        window.open_source(f"http://me:hunter2@{address}/video")
        wait_until(lambda: view.result and view.result.index > 20)
        start_s = view.result.captured_s
        start_recording(45)
        assert "Stop" in record_action.text()
        record_action.trigger()
        duration_s = view.result.captured_s - start_s
        wait_until(lambda: "Saved" in window.banner.label.text())
        window.close()
    (video_path,), (csv_path,) = list_outputs("*.mp4"), list_outputs("*.csv")
    assert str(video_path) in window.banner.label.text()
    times_s = read_frame_times_s(video_path)
    assert times_s[-1] == pytest.approx(duration_s, abs=0.2)
    assert [float(row["timestamp"]) for row in read_csv(csv_path)] == pytest.approx(times_s, abs=1e-4)
    wait_until(settings_path.exists)
    assert "hunter2" not in window.windowTitle() + settings_path.read_text()


def test_recordings_get_unique_names_are_unmirrored_and_can_omit_the_overlay(
    window, fake_camera, start_recording, list_outputs, portrait
):
    window.open_source("0")
    annotated_path = start_recording(2).video_path
    window.recording.record_action.trigger()
    window.recording.overlay_action.trigger()
    unannotated_path = start_recording(2).video_path
    window.recording.record_action.trigger()
    window.close()
    assert len(list_outputs("*")) == 4
    assert count_changed_pixels(annotated_path, portrait) > 300
    assert count_changed_pixels(unannotated_path, portrait) < 30


def test_closing_the_window_finishes_the_recording(playing_window, start_recording, list_outputs):
    start_recording(10)
    playing_window.close()
    frames, rows = decode_video(*list_outputs("*.mp4")), read_csv(*list_outputs("*.csv"))
    assert len(frames) >= 10
    assert [int(row["frame"]) for row in rows] == list(range(1, len(frames) + 1))


def test_seek_during_recording_lasts_one_frame(paused_window, start_recording, wait_until, list_outputs):
    recorder, slider = start_recording(1), paused_window.playback_toolbar.position_slider
    slider.setValue(6000)
    wait_until(lambda: recorder.frame_count == 2)
    slider.setValue(500)
    wait_until(lambda: recorder.frame_count == 3)
    paused_window.close()
    assert read_frame_times_s(*list_outputs("*.mp4")) == pytest.approx([0, 1 / 30, 2 / 30], abs=1e-4)


def test_camera_disconnect_is_reported_and_recording_resumes(
    window, fake_camera, start_recording, wait_until, list_outputs
):
    window.open_source("0")
    recorder = start_recording(5)
    fake_camera.frames_left = 0
    wait_until(lambda: window.status_bar.state_label.text() == "Waiting for the source")
    wait_until(lambda: window.banner.isVisible() and "camera 0" in window.banner.label.text().lower())
    frame_count = recorder.frame_count
    fake_camera.frames_left = 999
    wait_until(lambda: window.banner.isHidden() and recorder.frame_count > frame_count + 5)
    window.close()
    times_s = read_frame_times_s(*list_outputs("*.mp4"))
    assert len(times_s) > frame_count + 5 and np.diff(times_s).max() > 0.4


def test_unwritable_output_directory_is_reported(playing_window, output_directory):
    output_directory.touch()
    playing_window.recording.record_action.trigger()
    assert playing_window.banner.label.text().startswith("Error: cannot write")
    assert playing_window.recording.recorder is None


def test_snapshots_without_overlay_equal_the_frame_and_get_unique_names(paused_window, list_outputs):
    paused_window.recording.overlay_action.trigger()
    paused_window.recording.snapshot_action.trigger()
    paused_window.recording.snapshot_action.trigger()
    paths = list_outputs("*.png")
    assert len(paths) == 2
    assert all(np.array_equal(cv2.imread(path), paused_window.video_view.result.image) for path in paths)


@requires_pulseaudio
def test_microphone_is_off_by_default_and_adds_audio(
    playing_window, start_recording, start_pulseaudio, wait_until, list_outputs
):
    start_pulseaudio("module-null-source")
    recording = playing_window.recording
    assert not recording.microphone_action.isChecked()
    recording.microphone_action.trigger()
    start_recording(15)
    assert not recording.microphone_action.isEnabled()
    recording.record_action.trigger()
    wait_until(lambda: "Saved" in playing_window.banner.label.text())
    (path,) = list_outputs("*.mp4")
    assert decode_audio(path)[0][-1] == pytest.approx(read_frame_times_s(path)[-1] + 1 / 30, abs=0.05)


@requires_pulseaudio
def test_missing_microphone_is_reported_and_leaves_no_file(playing_window, start_pulseaudio, wait_until, list_outputs):
    start_pulseaudio()
    playing_window.recording.microphone_action.trigger()
    wait_until(playing_window.recording.record_action.isEnabled)
    playing_window.recording.record_action.trigger()
    wait_until(lambda: playing_window.banner.label.text().startswith("Cannot record: cannot open the microphone"))
    assert list_outputs("*") == [] and playing_window.recording.recorder is None
