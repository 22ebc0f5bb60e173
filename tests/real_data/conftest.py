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
