import numpy as np

from mvface.detection.scheduling import DetectionScheduler

IMAGE = np.zeros((480, 640), np.uint8)


def list_finest_levels(frame_count, is_low_rate=False, min_face_px=0, image=IMAGE, is_live=False):
    """Return the finest scanned level by frame index, for the frames that are scanned."""
    scheduler = DetectionScheduler(is_live)
    scans = [scheduler.take_due_levels(image, i / 30, is_low_rate, min_face_px) for i in range(frame_count)]
    return {index: levels.start for index, levels in enumerate(scans) if levels}


def test_fine_levels_are_scanned_less_often_than_coarse_levels():
    assert list_finest_levels(19) == {0: 1, 3: 2, 6: 2, 9: 1, 12: 2, 15: 2, 18: 1}


def test_live_source_scans_fine_levels_half_as_often():
    assert list_finest_levels(17, is_live=True) == {0: 1, 3: 3, 6: 2, 9: 3, 12: 2, 15: 1}


def test_scan_rate_is_lower_while_tracking():
    assert list_finest_levels(20, is_low_rate=True) == {0: 1, 12: 1}


def test_levels_below_min_face_size_are_skipped():
    assert set(list_finest_levels(20, min_face_px=140).values()) == {3}


def test_only_live_source_delays_finest_level_of_large_frame():
    image = np.zeros((2160, 3840), np.uint8)
    for is_live, expected in ((False, [0, 12, 24]), (True, [0])):
        scans = list_finest_levels(30, image=image, is_live=is_live)
        assert [index for index, level in scans.items() if level == 1] == expected
