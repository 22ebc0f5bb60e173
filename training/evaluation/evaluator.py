"""Selects and runs evaluation protocols."""

import importlib
from collections.abc import Callable
from typing import NamedTuple

from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocol_names import Measure


class EvaluationProtocol(NamedTuple):
    """The interface that each protocol module exports as `PROTOCOL`.

    Attributes:
        evaluate: Computes the metrics of a predictor. Raises `DataError` if the test set is missing or invalid.
        runs_by_default: Whether the protocol runs on the data when `--measure` is omitted.
    """

    evaluate: Callable[[EvaluationData, Predictor], list[Metric]]
    runs_by_default: Callable[[EvaluationData], bool]


def load_protocol(measure: Measure) -> EvaluationProtocol:
    """Import and return the protocol that implements `measure`."""
    module = importlib.import_module(f"mvface.training.evaluation.protocols.{measure.module_name}")
    protocol: EvaluationProtocol = module.PROTOCOL
    return protocol


def list_default_measures(data: EvaluationData) -> list[Measure]:
    """Return the measures that run on `data` by default, or raise `DataError` if there is none."""
    measures = [measure for measure in Measure if load_protocol(measure).runs_by_default(data)]
    return data.require_nonempty(measures, "labeled images or clips")


def run_protocol(measure: Measure, data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Evaluate `predictor` with one protocol.

    Args:
        measure: The protocol to run.
        data: The test sets.
        predictor: The system under evaluation.

    Returns:
        The protocol's metrics, in report order.

    Raises:
        DataError: The protocol's test set is missing from `data`, or is invalid.
        ModelError: The predictor's models cannot be loaded, or lack a component that the protocol evaluates.
    """
    return load_protocol(measure).evaluate(data, predictor)
