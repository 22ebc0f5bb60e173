import shutil

import cv2
import numpy as np
import pytest
from support import format_pts

from mvface.errors import DataError
from mvface.geometry.landmarks import NOSE_TIP
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.training_set import TrainingData


def test_training_data_holds_out_disjoint_faces_and_names_their_datasets(synthetic_dataset):
    data = TrainingData(synthetic_dataset)
    assert data.validation_faces
    assert not {face.path for face in data.faces} & {face.path for face in data.validation_faces}
    assert {(face.path.parent.name, face.dataset_name) for face in data.faces} == {
        ("afw", DatasetName.ANNOTATION_FILES),
        ("train", DatasetName.AFLW2000),
    }


def test_scenes_fall_back_to_labeled_images_without_fddb(synthetic_dataset, tmp_path):
    for name in ("300w", "aflw2000"):
        (tmp_path / name).symlink_to(synthetic_dataset / name)
    data = TrainingData(tmp_path)
    assert [len(scene.boxes) for scene in data.scenes] == [1] * len(data.faces)


def test_training_data_reports_invalid_images_on_construction(tmp_path, models):
    points = 40 * models.shape.mean + 40
    cv2.imwrite(tmp_path / "a_outside.jpg", np.zeros((80, 80), np.uint8))
    (tmp_path / "a_outside.pts").write_text(format_pts(points + 500))
    (tmp_path / "b_corrupt.jpg").write_bytes(b"not an image")
    (tmp_path / "b_corrupt.pts").write_text(format_pts(points))
    with pytest.raises(DataError, match=r"a_outside\.jpg is 80x80.*\n.*b_corrupt\.jpg"):
        TrainingData(tmp_path)


def test_training_data_crops_large_image_and_transforms_its_landmarks(tmp_path, models):
    points = 600 * models.shape.mean + (2000, 900)
    nose_tip = np.rint(points[NOSE_TIP]).astype(int).tolist()
    cv2.imwrite(tmp_path / "large.png", cv2.circle(np.zeros((2000, 3000), np.uint8), nose_tip, 20, 255, cv2.FILLED))
    for index in range(20):
        (tmp_path / f"me_{index:02}.png").symlink_to(tmp_path / "large.png")
        (tmp_path / f"me_{index:02}.pts").write_text(format_pts(points))
    data = TrainingData(tmp_path)
    crop = data.faces[0].load_gray_image()
    assert (len(data.faces), len(data.validation_faces)) == (18, 2)
    assert max(crop.shape) <= 600
    centroid = (np.indices(crop.shape) * crop).sum(axis=(1, 2))[::-1] / crop.sum()
    assert centroid == pytest.approx(data.faces[0].points[NOSE_TIP], abs=0.2)


@pytest.mark.parametrize("pattern", ["300w/afw/*.jpg", "fddb/train/*.jpg", "backgrounds/*.jpg"])
def test_digest_changes_with_pixels_of_faces_and_negatives(synthetic_dataset, tmp_path, pattern):
    data_path = shutil.copytree(synthetic_dataset, tmp_path / "data")
    expected_digest = TrainingData(synthetic_dataset).digest
    assert TrainingData(data_path).digest == expected_digest
    for path in data_path.glob(pattern):
        cv2.imwrite(path, 255 - cv2.imread(path))
    assert TrainingData(data_path).digest != expected_digest


def test_images_without_landmarks_include_every_dataset(synthetic_dataset):
    images = TrainingData(synthetic_dataset).read_images_without_landmarks()
    assert {image.dataset_name for image in images} == {"fairface", "masks", "fddb", "pointing04", "blinks"}
