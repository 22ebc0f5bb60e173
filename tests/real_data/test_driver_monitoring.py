"""The driver monitor on real clips, as `mvface monitor` runs it."""

import itertools

import numpy as np
import pytest

import mvface
from mvface.app.runtime.job import Job, run_job
from mvface.driver.monitor import DriverOptions
from mvface.sources.images.decoding import read_image
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.training.datasets.layout import COLUMBIA_TEST_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels

SLEEP = {"microsleep", "sleep"}


def list_event_kinds(path, **options):
    job = Job(path, tracker_config=DEFAULT_CONFIG.for_driver_monitoring(), driver_options=DriverOptions(**options))
    return set(run_job(job).event_counts) - {"blink"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("video/expressions_and_hands.mp4", set()),
        ("cases/glance_down.mp4", {"long_distraction", "unresponsive"}),
        ("cases/head_down.mp4", {"long_distraction", "unresponsive"}),
        ("cases/narrow_eyes.mp4", set()),
        ("cases/yawn.mp4", {"yawn"}),
        ("cases/laugh.mp4", set()),
        ("cases/yawn_eyes_closed.mp4", {"yawn"}),
        ("cases/sleep_low_light.mp4", SLEEP),
        ("cases/sleep_tinted_glasses.mp4", SLEEP),
        ("cases/sleep_sunglasses.mp4", {"eyes_not_visible"}),
    ],
)
def test_clip_gives_its_events(data_dir, name, expected):
    assert list_event_kinds(data_dir / name) == expected


def test_smaller_driver_can_be_selected_by_side(data_dir):
    assert list_event_kinds(data_dir / "cases/larger_passenger.mp4", driver="right") == SLEEP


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
