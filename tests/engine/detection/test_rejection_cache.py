from mvface.detection.detector import Detection
from mvface.detection.rejection_cache import RejectionCache

FALSE_POSITIVE = Detection(0.5, (100, 100, 160, 160))


def list_retried_frames(detections):
    cache, frame_indices = RejectionCache(), []
    for index, detection in enumerate(detections):
        cache.set_time(index / 32)
        if not cache.is_in_backoff(detection):
            cache.add_rejection(detection)
            frame_indices.append(index)
    return frame_indices


def test_retry_delay_doubles_up_to_maximum():
    assert list_retried_frames([FALSE_POSITIVE] * 260) == [0, 1, 3, 7, 15, 31, 63, 127, 192, 257]


def test_changed_or_high_score_detection_bypasses_backoff():
    for changed in (FALSE_POSITIVE._replace(score=0.7), FALSE_POSITIVE._replace(box=(130, 100, 190, 160))):
        assert list_retried_frames([FALSE_POSITIVE] * 40 + [changed])[-1] == 40
    assert list_retried_frames([FALSE_POSITIVE._replace(score=0.95)] * 40) == list(range(40))
