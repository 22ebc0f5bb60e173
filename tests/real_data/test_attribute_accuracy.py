import numpy as np
import pytest

import mvface
from mvface.sources.images.decoding import read_image
from mvface.training.datasets import layout
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import create_predictor
from mvface.training.evaluation.protocol_names import Measure


@pytest.fixture(scope="module")
def data_subset(tmp_path_factory, data_dir):
    """Every second face of CK+, and every fourth of GENKI and AFLW2000."""
    root = tmp_path_factory.mktemp("subset")
    strides = {layout.CKPLUS_TEST_DIRECTORY: 2, layout.GENKI_TEST_DIRECTORY: 4, layout.AFLW_TEST_DIRECTORY: 4}
    for name, stride in strides.items():
        paths, labels = read_crop_labels(data_dir / name)
        (root / name).mkdir(parents=True)
        np.savez(root / name / "labels.npz", **{key: values[::stride] for key, values in labels.items()})
        for path in paths[::stride]:
            (root / name / path.name).write_bytes(path.read_bytes())
    return EvaluationData(root)


def test_action_unit_scores_are_within_bounds(data_subset):
    mean_f1, smile_auroc, *_ = run_protocol(Measure.ACTION_UNITS, data_subset, create_predictor())
    assert mean_f1.value >= 0.8 and smile_auroc.value >= 0.98


def test_3d_error_is_within_bounds(data_subset):
    default_error, orthographic_error = run_protocol(Measure.LANDMARKS_3D, data_subset, create_predictor())
    assert default_error.value <= 5.1 and orthographic_error.value <= 3.5


def test_neutral_faces_activate_no_unit_at_any_pose(evaluation_data):
    faces = [mvface.fit(read_image(sample.path), sample.box)[0] for sample in evaluation_data.pointing04_samples[::5]]
    assert np.mean([max(face.action_units.values()) > 0.5 for face in faces]) <= 0.06
