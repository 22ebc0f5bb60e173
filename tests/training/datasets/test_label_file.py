import shutil
from dataclasses import replace

import numpy as np
import pytest

from mvface.errors import DataError
from mvface.training.datasets.label_file import write_label_file
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import LabeledFace, read_gray, read_gray_frames
from mvface.training.datasets.training_set import TrainingData


@pytest.fixture
def labeled_data(synthetic_dataset, tmp_path, models):
    """A copy of `synthetic_dataset`, and a label file that was written for the original."""
    data_path, label_path = shutil.copytree(synthetic_dataset, tmp_path / "data"), tmp_path / "labels.npz"
    face = LabeledFace.from_points(synthetic_dataset / "fairface/one.jpg", 100 * models.shape.mean + 100)
    faces = [
        replace(TrainingData(synthetic_dataset).faces[1], visible=np.full(68, 0.25)),
        replace(face, is_pseudo_labeled=True, dataset_name=DatasetName.FAIRFACE),
        replace(face, is_pseudo_labeled=True, path=synthetic_dataset / "blinks/000001.mp4", frame_index=1),
    ]
    write_label_file(label_path, synthetic_dataset, faces)
    return data_path, label_path


def test_labels_stay_attached_to_their_images_when_images_are_added(labeled_data):
    data_path, label_path = labeled_data
    shutil.copy(data_path / "backgrounds/texture.jpg", data_path / "fairface/added.jpg")
    *human_labeled_faces, portrait, frame = TrainingData(data_path).read_faces_with_pseudo_labels(label_path)
    assert [bool((face.visible == 0.25).all()) for face in human_labeled_faces[:3]] == [False, True, False]
    assert portrait.dataset_name is DatasetName.FAIRFACE
    assert np.array_equal(portrait.cached_image, read_gray(data_path / "fairface/one.jpg"))
    assert np.array_equal(frame.cached_image, dict(read_gray_frames(data_path / "blinks/000001.mp4"))[1])


def test_missing_image_is_reported(labeled_data):
    data_path, label_path = labeled_data
    (data_path / "fairface/one.jpg").unlink()
    with pytest.raises(DataError, match=r"one\.jpg.*run mvface label again"):
        TrainingData(data_path).read_faces_with_pseudo_labels(label_path)


def test_other_archive_is_reported(synthetic_dataset):
    with pytest.raises(DataError, match="is not a label file"):
        TrainingData(synthetic_dataset).read_faces_with_pseudo_labels(synthetic_dataset / "eyes/cew.npz")
