"""The tests in this directory run the shipped models on the data directory in MVFACE_DATA, and skip if it is unset."""

import pytest

from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import create_predictor


@pytest.fixture(scope="session")
def evaluation_data(data_dir):
    return EvaluationData(data_dir)


@pytest.fixture(scope="session")
def compute_metrics(evaluation_data):
    """A function that runs a protocol on its full test set, and returns the values by metric name."""

    def compute(measure):
        return {metric.name: metric.value for metric in run_protocol(measure, evaluation_data, create_predictor())}

    return compute


@pytest.fixture(scope="session")
def cases_directory(data_dir):
    """Inputs that once failed. They are not a public dataset, so a data directory may lack them."""
    if not (data_dir / "cases").exists():
        pytest.skip("MVFACE_DATA has no cases directory")
    return data_dir / "cases"
