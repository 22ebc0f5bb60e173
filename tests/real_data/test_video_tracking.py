import pytest

import mvface
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.layout import VIDEO_DIRECTORY
from mvface.training.evaluation.nme import compute_interocular_nme


@pytest.fixture
def video_directory(data_dir):
    return data_dir / VIDEO_DIRECTORY


@pytest.mark.parametrize("name", ["webcam.avi", "near_and_far.mp4", "talking.webm"])
def test_single_face_is_tracked_throughout_without_drift(video_directory, name):
    tracked_frame_count = 0
    for result in mvface.track(video_directory / name):
        tracked_frame_count += len(result.faces)
    assert tracked_frame_count >= 0.99 * (result.index + 1)
    assert compute_interocular_nme(result.faces[0].landmarks, mvface.fit(result.image)[0].landmarks) < 2


def test_video_without_faces_has_no_false_positives(video_directory):
    assert {len(result.faces) for result in mvface.track(video_directory / "no_face.mp4")} == {0}


def test_extreme_poses_cover_all_five_regions(video_directory):
    results = mvface.track(video_directory / "driver_extreme_pose.mp4")
    assert {face.region for result in results for face in result.faces} == set(range(5))


def test_three_faces_keep_three_ids(video_directory):
    results = mvface.track(video_directory / "three_faces.avi", max_faces=3)
    assert {face.id for result in results for face in result.faces} == {0, 1, 2}


def test_driver_monitor_reports_three_blinks_then_microsleep_and_sleep(video_directory):
    monitor = mvface.DriverMonitor()
    results = mvface.track(video_directory / "driver_eyes_closing.mp4")
    events = [event for result in results for event in monitor.update(result.faces, result.time_s).ended]
    events.sort(key=lambda event: event.start_s)
    assert [event.kind for event in events] == ["blink"] * 3 + ["microsleep", "sleep"]
    assert [event.start_s for event in events] == pytest.approx([0.8, 2.1, 3.2, 5.4, 7.4], abs=0.3)


def test_upside_down_face_gets_the_right_fit_or_none(cases_directory):
    image = read_image(cases_directory / "roll_180.jpg")
    (upright,) = mvface.fit(image[::-1, ::-1])
    assert abs(upright.pose.roll) < 30
    assert all(abs(face.pose.roll) > 150 for face in mvface.fit(image))
