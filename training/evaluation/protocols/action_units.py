"""`action-units`: F1 on the neutral and peak frames of CK+, and the AUROC of unit 12 for GENKI's smiles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mvface.face import ACTIVE_PROBABILITY, SMILE_ACTION_UNIT
from mvface.geometry.landmarks import Box
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.action_unit_labels import UNKNOWN, select_ckplus_units
from mvface.training.datasets.layout import CKPLUS_TEST_DIRECTORY, GENKI_TEST_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_auroc, compute_f1, compute_mean
from mvface.training.evaluation.predictor import Predictor

SCORED_UNITS = (1, 2, 4, 5, 6, 7, 9, 12, 15, 17, 20, 25, 27)


def _predict_units(path: Path, box: Box, predictor: Predictor, units: Sequence[int]) -> list[float]:
    """Return the probabilities of `units`: 0 if there is no face, and NaN if the predictor has no action units."""
    faces = predictor.fit(read_image(path), box)
    if not faces:
        return [0.0] * len(units)
    action_units = faces[0].action_units
    return [np.nan if action_units is None else action_units[unit] for unit in units]


def _compute_f1_scores(directory: Path, predictor: Predictor) -> list[float]:
    paths, labels = read_crop_labels(directory)
    expected = select_ckplus_units(labels["action_units"], SCORED_UNITS)
    coded_indices = np.flatnonzero((expected != UNKNOWN).all(axis=1))
    probabilities = np.array(
        [_predict_units(paths[i], labels["box"][i].tolist(), predictor, SCORED_UNITS) for i in coded_indices]
    )
    return [
        np.nan if np.isnan(scores).any() else compute_f1(scores >= ACTIVE_PROBABILITY, unit_labels == 1)
        for scores, unit_labels in zip(probabilities.T, expected[coded_indices].T, strict=True)
    ]


def _compute_smile_auroc(directory: Path, predictor: Predictor) -> float:
    paths, labels = read_crop_labels(directory)
    pairs = zip(paths, labels["box"].tolist(), strict=True)
    scores = np.concatenate([_predict_units(path, box, predictor, [SMILE_ACTION_UNIT]) for path, box in pairs])
    is_smile = labels["smile"] == 1
    return np.nan if np.isnan(scores).any() else compute_auroc(scores[is_smile], scores[~is_smile])


def evaluate_action_units(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean F1, the smile AUROC and each unit's F1 of `predictor`, fitting from the boxes in `data`."""
    f1_scores = _compute_f1_scores(data.path / CKPLUS_TEST_DIRECTORY, predictor)
    return [
        Metric("mean F1", compute_mean(f1_scores), ""),
        Metric("smile: AUROC", _compute_smile_auroc(data.path / GENKI_TEST_DIRECTORY, predictor), ""),
        *(Metric(f"unit {unit}: F1", f1, "") for unit, f1 in zip(SCORED_UNITS, f1_scores, strict=True)),
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_action_units,
    runs_by_default=lambda data: data.has_directories(CKPLUS_TEST_DIRECTORY, GENKI_TEST_DIRECTORY),
)
