"""Loads the model directory that a training run starts from."""

from pathlib import Path

from mvface.alignment.aligner import CascadeClmAligner
from mvface.errors import MvfaceError
from mvface.model_bundle import ModelBundle, load_models


def load_base_models(directory: Path) -> ModelBundle:
    """Return the models in `directory`.

    Raises:
        MvfaceError: `directory` cannot be loaded, or contains a paper's baseline, which always uses the bundled
            detector and gaze network.
    """
    models = load_models(directory)
    if not isinstance(models.aligner, CascadeClmAligner):
        raise MvfaceError(f"cannot use {directory} as --base, because it contains a baseline's models")
    return models
