"""The interface between the protocols and the system under evaluation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mvface.face import Face
from mvface.tracking.single_image import fit
from mvface.tracking.tracker import Tracker


class Predictor(NamedTuple):
    """mvface with given models and method, or another tracker adapted to the same interface.

    Attributes:
        fit: Returns the faces in an image, given an optional initial box. The `3d` protocol also passes `focal_px`.
        create_tracker: Returns a new tracker. Accepts the keyword arguments of `Tracker`.
        models_directory: The model directory, or None for the shipped models.
    """

    fit: Callable[..., list[Face]]
    create_tracker: Callable[..., Tracker]
    models_directory: Path | None = None


def create_predictor(method: str = "hybrid", models_directory: Path | None = None) -> Predictor:
    """Return mvface as a predictor that tracks with `method` and loads its models from `models_directory`."""
    return Predictor(
        fit=partial(fit, models=models_directory),
        create_tracker=partial(Tracker, method=method, models=models_directory),
        models_directory=models_directory,
    )
