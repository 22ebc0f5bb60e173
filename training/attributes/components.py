"""The optional components, which are trained on the fits of finished landmark models."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mvface.errors import MvfaceError
from mvface.model_bundle import (
    ACTION_UNITS_FILE,
    EYES_FILE,
    GAZE_FILE,
    LANDMARKS_3D_FILE,
    SIGNATURE_BASIS_FILE,
    ModelBundle,
)
from mvface.training.attributes.action_units.recipe import ActionUnitRecipe, has_action_units_labels
from mvface.training.attributes.action_units.trainer import train_action_units
from mvface.training.attributes.eyes.annotations import has_gaze_labels
from mvface.training.attributes.eyes.trainer import EyeRecipe, train_eyes
from mvface.training.attributes.landmarks_3d import Landmark3dRecipe, has_landmarks_3d_labels, train_landmarks_3d
from mvface.training.core.base_models import load_base_models
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.training_set import TrainingData
from mvface.training.export.bundle_writer import BundleWriter, create_bundle
from mvface.training.signature_basis import add_signature_basis


class _Component(NamedTuple):
    file_name: str
    datasets: str  # those that it requires, for messages
    has_labels: Callable[[Path], bool]
    recipe: Any
    train: Callable[[RunContext, Any, Path, ModelBundle, Path], None]


_COMPONENTS = (
    _Component(LANDMARKS_3D_FILE, "aflw2000/train", has_landmarks_3d_labels, Landmark3dRecipe(), train_landmarks_3d),
    _Component(
        ACTION_UNITS_FILE,
        "ckplus/train and aflw2000/train",
        has_action_units_labels,
        ActionUnitRecipe(),
        train_action_units,
    ),
    _Component(GAZE_FILE, "columbia/train", has_gaze_labels, EyeRecipe(), train_eyes),
)


def train_optional_components(run: RunContext, budget_scale: float, data_path: Path, bundle: BundleWriter) -> None:
    """Add each component for which `data_path` has labels to `bundle`, whose landmark models are complete.

    Landmarks alone give an eye network without gaze, which is trained only if `bundle` has none.
    """
    models = bundle.load_models()
    for component in _COMPONENTS:
        if component.has_labels(data_path) or (component.file_name == GAZE_FILE and not models.eyes):
            recipe, path = component.recipe.scale_budget(budget_scale), bundle.directory / component.file_name
            component.train(run, recipe, data_path, models, path)
            bundle.record_component_recipe(path.stem, recipe)
        else:
            run.log_message(f"not training {component.file_name}, which requires {component.datasets}")
    if (bundle.directory / GAZE_FILE).exists():
        (bundle.directory / EYES_FILE).unlink(missing_ok=True)  # a base's, which would never be loaded


def retrain_optional_components(run: RunContext, budget_scale: float, data: TrainingData, base_directory: Path) -> None:
    """Copy the models in `base_directory`, with newly trained optional components, and a signature basis.

    Raises:
        MvfaceError: `base_directory` cannot be loaded or contains a paper's baseline, or it has a signature
            basis and `data` has labels for no optional component.
    """
    load_base_models(base_directory)  # rejects a baseline
    has_basis = (base_directory / SIGNATURE_BASIS_FILE).exists()
    if has_basis and not any(component.has_labels(data.path) for component in _COMPONENTS):
        datasets = "; or ".join(component.datasets for component in _COMPONENTS)
        raise MvfaceError(f"--base has nothing to train: {data.path} must contain {datasets}")
    with create_bundle(run.output_directory) as bundle:
        bundle.copy_models(base_directory)
        add_signature_basis(data, bundle)
        train_optional_components(run, budget_scale, data.path, bundle)
