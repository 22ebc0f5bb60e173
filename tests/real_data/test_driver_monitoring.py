"""The driver monitor on real clips, as `mvface monitor` runs it."""

import itertools
from contextlib import closing

import cv2
import numpy as np
import pytest

import mvface
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.images.decoding import read_image
from mvface.sources.video.source import VideoSource
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.training.datasets.layout import COLUMBIA_TEST_DIRECTORY, DRIVERS_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.predictor import create_predictor
from mvface.training.evaluation.protocols.driver_events import (
    list_events,
    list_labeled_clips,
    score_events,
    track_driver_clip,
)

SLEEP = {"microsleep": 1, "sleep": 1}
MAX_UNLABELED_ALERT_COUNTS = {
    "3.mp4": 1,  # the eyes stay closed for 1.1 s after a yawn
    "driver_extreme_pose.mp4": 1,  # lowered eyelids hide the irises
    "expressions_and_hands.mp4": 3,  # she cries with closed eyes for 5 s, and laughs after a long smile
}
# The goal is 0. A closure of about 1 s, or half-open eyes at its end, can fall on either side of a threshold.
# At half size, one face becomes too small for its eyes to be read.
MAX_CHANGED_CLIP_COUNTS = {"mirrored": 1, "half size": 3, "dimmed": 3, "re-encoded": 1}
VARIANTS = {  # each is also encoded again
    "mirrored": lambda image: cv2.flip(image, 1),
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "dimmed": lambda image: image // 2,
    "re-encoded": lambda image: image,
}


def count_events(path, **options):
    job = Job(path, tracker_config=DEFAULT_CONFIG.for_driver_monitoring(), driver_options=DriverOptions(**options))
    return {kind: count for kind, count in run_job(job).event_counts.items() if kind != "blink"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cases/narrow_eyes.mp4", {}),
        ("cases/yawn.mp4", {"yawn": 1}),
        ("cases/speech_yawn.mp4", {}),
        ("cases/laugh.mp4", {}),
        ("cases/yawn_eyes_closed.mp4", {"yawn": 1}),
        ("cases/closed_eyes_sleep.mp4", SLEEP),
        ("cases/eye_patch_sleep.mp4", SLEEP),
        ("cases/sleep_low_light.mp4", SLEEP),
        ("cases/sleep_tinted_glasses.mp4", SLEEP),
        ("cases/sleep_sunglasses.mp4", {"eyes_not_visible": 1}),
        ("cases/eyes_covered.mp4", {"eyes_not_visible": 1}),
        ("cases/turned_at_start.mp4", {}),
        ("drivers/person04_2.mp4", SLEEP),
        ("yawdd/video/7.mp4", {"yawn": 2}),
    ],
)
def test_clip_gives_its_events(data_dir, name, expected):
    assert count_events(data_dir / name) == expected


@pytest.mark.parametrize("name", ["glance_down.mp4", "head_down.mp4"])
def test_look_down_that_hides_the_irises_gives_a_distraction_or_a_closure_alert(data_dir, name):
    assert count_events(data_dir / "cases" / name).keys() & {"long_distraction", "sleep"}


def test_smaller_driver_can_be_selected_by_side(data_dir):
    assert count_events(data_dir / "cases/larger_passenger.mp4", driver="right") == SLEEP


@pytest.fixture(scope="module")
def monitored_clips(evaluation_data):
    """The labels and the events of each clip of the `driver-events` measure, by path."""
    clips = list_labeled_clips(evaluation_data)
    return {path: (labels, list_events(track_driver_clip(path, create_predictor()))) for path, labels in clips.items()}


def test_every_labeled_closure_and_yawn_gives_its_event(monitored_clips):
    metrics = {metric.name: metric.value for metric in score_events(monitored_clips.values())}
    assert metrics["closures with one microsleep"] == metrics["closures with one sleep"] == 100
    assert metrics["yawns detected"] >= 90 and metrics["false yawns"] == 0


def test_closure_alerts_outside_the_labels_are_limited_to_the_known_ones(monitored_clips):
    counts = {path.name: score_events([clip])[2].value for path, clip in monitored_clips.items()}
    assert {name: count for name, count in counts.items() if count > MAX_UNLABELED_ALERT_COUNTS.get(name, 0)} == {}


def write_variant(path, variant, output_path):
    with closing(VideoSource(path)) as source, closing(VideoWriter(output_path, 30)) as writer:
        for frame in source.read_frames():
            writer.write(VARIANTS[variant](frame.image), frame.time_s)


def list_changed_events(events, other_events):
    """Return the events, except blinks, that the other list lacks within 0.3 s of their start and end."""
    return [
        event
        for first, second in ((events, other_events), (other_events, events))
        for event in first
        if event.kind != "blink"
        and not any(other.kind is event.kind and other[1:3] == pytest.approx(event[1:3], abs=0.3) for other in second)
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_events_survive_a_change_of_the_image(monitored_clips, tmp_path, variant):
    labeled_events, changed_names = [], []
    for path, (labels, events) in monitored_clips.items():
        if path.parent.name == DRIVERS_DIRECTORY:
            write_variant(path, variant, tmp_path / path.name)
            variant_events = list_events(track_driver_clip(tmp_path / path.name, create_predictor()))
            labeled_events.append((labels, variant_events))
            changed_names += [path.name] if list_changed_events(events, variant_events) else []
    microsleep_percent, *other_values = (metric.value for metric in score_events(labeled_events))
    assert microsleep_percent >= (87.5 if variant == "half size" else 100)  # one small face reads half open
    assert other_values == [100, 0, 100, 0]
    assert len(changed_names) <= MAX_CHANGED_CLIP_COUNTS[variant], changed_names


def test_glance_with_the_eyes_alone_triggers_long_distraction(data_dir):
    paths, labels = read_crop_labels(data_dir / COLUMBIA_TEST_DIRECTORY)
    pitch_deg, yaw_deg = labels["gaze_pitch_yaw"].T
    for person, sign in itertools.product(np.unique(labels["person"]), (-1, 1)):
        is_frontal = (labels["person"] == person) & (labels["head_yaw"] == 0) & (pitch_deg == 0)
        road, glance = (read_image(paths[np.argmax(is_frontal & (yaw_deg == yaw))]) for yaw in (-15 * sign, 15 * sign))
        tracker, monitor = mvface.Tracker(), mvface.DriverMonitor()
        for index, image in enumerate([road] * 30 + [glance] * 40):
            state = monitor.update(tracker.update(image, index / 10), index / 10)
        assert (state.alert, state.signal) == ("long_distraction", "gaze")
