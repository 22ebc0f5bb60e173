from dataclasses import replace

import numpy as np

from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.predictor import create_predictor
from mvface.training.evaluation.protocols.images import score_images


def test_3d_labels_affect_neither_the_initial_box_nor_the_normalizer(landmark_directory):
    faces = EvaluationData(landmark_directory).landmark_sets["all"]
    faces_with_3d = [replace(face, points_3d=np.c_[1.2 * face.points, np.zeros(68)]) for face in faces]
    expected_errors = [sample.error for sample in score_images(faces, create_predictor())]
    assert [sample.error for sample in score_images(faces_with_3d, create_predictor())] == expected_errors
