import numpy as np

import mvface
from mvface.training.datasets.annotation_files import read_training_faces
from mvface.training.datasets.pseudo_3d_labels import add_pseudo_3d_labels


def test_pseudo_3d_labels_match_pitch_and_yaw_of_shipped_models(landmark_dataset):
    faces = add_pseudo_3d_labels(read_training_faces(landmark_dataset))
    estimated = np.array([face.pitch_yaw_roll_deg for face in faces])
    expected = np.array([mvface.fit(face.load_gray_image())[0].pose for face in faces])
    for axis in range(2):
        assert np.corrcoef(estimated[:, axis], expected[:, axis])[0, 1] > 0.95
        assert 0.6 < estimated[:, axis].std() / expected[:, axis].std() < 1.6
