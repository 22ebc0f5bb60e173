import itertools

import mvface
from mvface.training.evaluation.protocols.synthetic_motion import evaluate_synthetic_videos

FACE_STRIDE = 7  # 99 of the 689 test faces; the full set takes about a minute


def test_jitter_and_moving_nme_are_within_bounds(evaluation_data):
    faces = list(itertools.chain(*evaluation_data.landmark_sets.values()))[::FACE_STRIDE]
    metrics = {metric.name: metric.value for metric in evaluate_synthetic_videos(faces, mvface.Tracker)}
    assert metrics["jitter"] <= 0.05
    assert metrics["moving: median NME"] <= 3.1  # stronger smoothing would lower the jitter, but add lag
    assert metrics["moving: failures"] <= 4.5
