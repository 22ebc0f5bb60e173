"""The protocols for gaze and iris centers, on predictors with known errors."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mvface.face import Eye, Gaze
from mvface.geometry.landmarks import LOWER_EYELIDS, UPPER_EYELIDS
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocol_names import Measure

LANDMARKS = np.random.default_rng(0).uniform(5, 15, (68, 2))


def write_dataset(directory, count, **labels):
    directory.mkdir(parents=True)
    for index in range(count):
        cv2.imwrite(directory / f"{index}.png", np.zeros((20, 20), np.uint8))
    np.savez(directory / "labels.npz", name=list(map(str, range(count))), box=[(0, 0, 20, 20)] * count, **labels)


def evaluate_faces(measure, path, faces):
    """Run `measure` on a predictor that returns a face with each dict of fields in turn, or no face for None."""
    predictions = iter([SimpleNamespace(landmarks=LANDMARKS, **fields)] if fields else [] for fields in faces)
    predictor = Predictor(lambda *_: next(predictions), None)
    return [metric.value for metric in run_protocol(measure, EvaluationData(path), predictor)]


def test_gaze_error_counts_a_missing_gaze_as_zero_and_removes_offsets_by_person(tmp_path):
    write_dataset(tmp_path / "columbia/test", 4, person=[1, 1, 2, 2], gaze_pitch_yaw=[(0, 5), (0, -5), (10, 0), (0, 0)])
    faces = [{"gaze": Gaze(0, 8)}, {"gaze": Gaze(0, -2)}, {"gaze": None}, None]
    assert evaluate_faces(Measure.GAZE, tmp_path, faces) == pytest.approx([4, 2.5, 50], abs=1e-4)


def test_range_slope_uses_test_people_within_45_degrees(tmp_path):
    write_dataset(tmp_path / "columbia/test", 1, person=[1], gaze_pitch_yaw=[(0, 0)])
    write_dataset(tmp_path / "pointing04", 1)
    samples = [(1, 0, 30), (9, 0, 60), (9, 0, -45), (9, 0, 45), (9, 60, -45), (9, 60, 45), (9, 0, 15)]
    rows = [f"0.png,{person},{tilt},{pan},10,10,20,20" for person, tilt, pan in samples]
    (tmp_path / "pointing04/labels.csv").write_text("\n".join(["file,person,tilt,pan,cx,cy,w,h", *rows]))
    faces = [None, *({"gaze": Gaze(0, yaw_deg)} for yaw_deg in (-36, 36, -18, 18)), {"gaze": None}]
    assert evaluate_faces(Measure.GAZE, tmp_path, faces)[3:] == pytest.approx([0.6, 0.8, 80])


def test_iris_error_skips_closed_eyes_and_reports_missing_ones(tmp_path):
    points = np.array([LANDMARKS] * 3)
    points[:, LOWER_EYELIDS] = points[:, UPPER_EYELIDS] + (0, 2)
    points[1, LOWER_EYELIDS[:2]] = points[1, UPPER_EYELIDS[:2]]
    write_dataset(tmp_path / "facesynthetics", 3, points_projected=points, iris=[[(5.0, 5.0), (15.0, 5.0)]] * 3)
    faces = [
        {"right_eye": Eye(1, (5.3, 5.4)), "left_eye": Eye(1, (15.1, 5))},
        {"right_eye": Eye(1, (0, 0)), "left_eye": Eye()},
        None,
    ]
    assert evaluate_faces(Measure.IRIS, tmp_path, faces) == pytest.approx([3, 40])
