"""The protocols for eye states, on predictors with known answers."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import write_clip

from mvface.face import Gaze, Pose
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocol_names import Measure

IMAGE = np.zeros((32, 32, 3), np.uint8)


def make_faces(eye_openness, gaze=None, yaw_deg=0):
    return [SimpleNamespace(eye_openness=eye_openness, gaze=gaze, pose=Pose(0, yaw_deg, 0))]


def evaluate(measure, path, fit=None, update=None):
    predictor = Predictor(fit, lambda **_: SimpleNamespace(update=update))
    return [metric.value for metric in run_protocol(measure, EvaluationData(path), predictor)]


def test_closures_ignore_the_margins_and_count_missing_answers_as_errors(tmp_path):
    (tmp_path / "drivers").mkdir()
    write_clip(tmp_path / "drivers/clip.mp4", [IMAGE] * 90)  # 3 s
    labels = {"closed": [[0.49, 1.89]], "down": [], "yawn": [], "unsure": [[2.79, 3]]}
    (tmp_path / "drivers/labels.json").write_text(json.dumps({"clip.mp4": labels}))
    # Frames 21 to 50 count as closed, and frames 0 to 5 and 66 to 74 as others.
    faces = dict.fromkeys(range(3, 90), make_faces(0.2)) | dict.fromkeys(range(66, 75), make_faces(0.21))
    faces |= {21: [], 22: make_faces(None), 50: make_faces(0.5, Gaze(0, 0))}
    values = evaluate(Measure.CLOSURES, tmp_path, update=lambda _, time_s: faces.get(round(30 * time_s), []))
    assert values == pytest.approx([90, 100 / 30, 20])


def test_lids_are_scored_by_state(tmp_path):
    directory, states = tmp_path / "lids/test", ["closed", "closed", "down", "narrow", "hidden"]
    directory.mkdir(parents=True)
    (directory / "labels.csv").write_text("file,state\n" + "".join(f"{i}.png,{x}\n" for i, x in enumerate(states)))
    for index in range(len(states)):
        cv2.imwrite(directory / f"{index}.png", IMAGE + index)
    openness = [0.1, None, 0.0, 0.6, 0.0]
    assert evaluate(Measure.LIDS, tmp_path, fit=lambda image, _: make_faces(openness[image.max()])) == [50, 100, 0]


def test_profile_eyes_count_only_faces_beyond_65_degrees(tmp_path):
    (tmp_path / "demo").mkdir()
    write_clip(tmp_path / "demo/two_people_turning.mp4", [IMAGE] * 5)
    frames = iter(make_faces(value, None, yaw) for value, yaw in ((0, 60), (0, -70), (None, 80), (1, 70), (1, -66)))
    assert evaluate(Measure.PROFILE_EYES, tmp_path, update=lambda *_: next(frames)) == [25]
