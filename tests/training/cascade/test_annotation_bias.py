from dataclasses import replace

import numpy as np
import pytest

from mvface.training.cascade.annotation_bias import estimate_annotation_bias
from mvface.training.datasets.annotation_files import read_training_faces
from mvface.training.datasets.layout import DatasetName


def test_annotation_bias_is_horizontal_offset_of_each_dataset(landmark_dataset, models):
    faces = read_training_faces(landmark_dataset)[:8]
    shifted_faces = [
        replace(face, points=face.points + np.float32([1.5, 1.5]), dataset_name=DatasetName.AFLW2000) for face in faces
    ]
    bias_px = estimate_annotation_bias(faces + shifted_faces, models.stages, models.shape).per_face_px
    assert (bias_px[8:] - bias_px[:8]).mean(axis=(0, 1)) == pytest.approx((1.5, 0), abs=0.25)
