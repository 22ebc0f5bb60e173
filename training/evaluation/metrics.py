"""Result types and summary statistics. NaN stands for a missing prediction throughout."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np


class SampleResult(NamedTuple):
    """The prediction for one labeled face, and its error.

    Attributes:
        name: Identifies the sample in reports.
        error: The normalized mean error (NME), or NaN if there is no prediction.
        predicted_points: (68, 2) landmarks; None or NaN if there is no prediction.
        label_points: (68, 2) ground-truth landmarks.
        image: A path or a BGR array for the worst-case sheet, or None to omit the sample from it.
    """

    name: str
    error: float
    predicted_points: np.ndarray | None
    label_points: np.ndarray
    image: Path | np.ndarray | None

    @property
    def sort_key(self) -> float:
        """The error, with a missing prediction ranked as the largest."""
        return np.inf if np.isnan(self.error) else self.error


class Metric(NamedTuple):
    """One reported value.

    Attributes:
        name: The name in figures.json. Programs read it, so it must not be reworded.
        value: NaN if there was nothing to measure.
        unit: The unit of `value`, which for an NME states the normalizer. Also stored in figures.json.
        samples: The per-face results behind `value`, if the report should list and plot them.
    """

    name: str
    value: float
    unit: str
    samples: Sequence[SampleResult] = ()

    @classmethod
    def from_samples(cls, name: str, samples: Sequence[SampleResult], unit: str) -> Metric:
        """Return a metric called `name` whose value is the mean error of `samples`, in `unit`."""
        return cls(name, compute_mean(sample.error for sample in samples), unit, samples)


def compute_mean(values: Iterable[float]) -> float:
    """Return the mean of the non-NaN `values`, or NaN if there is none."""
    valid_values = [value for value in values if not np.isnan(value)]
    return float(np.mean(valid_values)) if valid_values else np.nan


def compute_median(values: Iterable[float]) -> float:
    """Return the median of the non-NaN `values`, or NaN if there is none."""
    valid_values = [value for value in values if not np.isnan(value)]
    return float(np.median(valid_values)) if valid_values else np.nan


def compute_percentage(flags: Iterable[bool]) -> float:
    """Return the percentage of `flags` that are true, or NaN if `flags` is empty."""
    return 100 * compute_mean(map(float, flags))


def compute_failure_percentage(errors: Iterable[float], threshold: float) -> float:
    """Return the percentage of `errors` that are NaN or exceed `threshold`."""
    return compute_percentage(np.isnan(error) or error > threshold for error in errors)


def compute_auroc(positive_scores: np.ndarray, negative_scores: np.ndarray) -> float:
    """Return the probability that one of `positive_scores` exceeds one of `negative_scores`. Ties count half."""
    if not len(negative_scores):
        return np.nan
    sorted_negatives = np.sort(negative_scores)
    lower_counts = np.searchsorted(sorted_negatives, positive_scores, "left")
    lower_or_equal_counts = np.searchsorted(sorted_negatives, positive_scores, "right")
    return float(((lower_counts + lower_or_equal_counts) / 2).mean() / len(sorted_negatives))


def compute_f1(is_predicted: np.ndarray, is_expected: np.ndarray) -> float:
    """Return the F1 score of the boolean array `is_predicted`, or NaN if neither array has a positive."""
    positive_count = is_predicted.sum() + is_expected.sum()
    return float(2 * (is_predicted & is_expected).sum() / positive_count) if positive_count else np.nan
