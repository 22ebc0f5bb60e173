"""`mvface train` and `mvface label`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvface.app.runtime.progress import create_progress, print_message
from mvface.errors import MvfaceError
from mvface.model_bundle import MANIFEST_FILE, get_bundled_directory, load_models
from mvface.outputs.files.validation import check_outputs
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.training.datasets.layout import LABEL_FILE, UNLABELED_DIRECTORY
from mvface.training.recipe_names import RecipeName

if TYPE_CHECKING:
    from mvface.training.core.run_context import RunContext
    from mvface.training.datasets.training_set import TrainingData


def run_train(
    data_path: Path,
    output_directory: Path,
    recipe: RecipeName,
    seed: int,
    effort: float,
    device: str,
    overwrite: bool,
    label_path: Path | None = None,
    base_directory: Path | None = None,
    fine_tunes: bool = False,
) -> None:
    """Train a model directory, resuming from any matching checkpoints. The command's help describes the arguments."""
    if (base_directory or fine_tunes or label_path) and recipe is not RecipeName.SHIPPED:
        raise click.UsageError("--base, --fine-tune and --labels cannot be combined with a baseline --recipe")
    if base_directory and label_path and not fine_tunes:
        raise click.UsageError("--base uses --labels only with --fine-tune")
    with _require_train_extra("train"):
        from mvface.training.attributes.components import retrain_optional_components
        from mvface.training.baselines.recipes import BASELINE_RECIPES
        from mvface.training.baselines.train import train_baseline
        from mvface.training.fine_tuning import FineTuner
        from mvface.training.recipe import FINE_TUNING_RECIPE, Recipe
        from mvface.training.train import BundleTrainer

    if label_path is None and _get_default_label_path(data_path).exists():
        label_path = _get_default_label_path(data_path)
    with _start_run(data_path, output_directory / MANIFEST_FILE, seed, device, overwrite) as (data, run):
        if fine_tunes:
            fine_tuning_recipe = replace(FINE_TUNING_RECIPE, seed=seed).scale_budget(effort)
            base_directory = base_directory or get_bundled_directory()
            FineTuner(data, run, fine_tuning_recipe, label_path, base_directory).train_bundle()
        elif base_directory:
            retrain_optional_components(run, effort, data, base_directory)
        elif recipe is RecipeName.SHIPPED:
            BundleTrainer(data, run, Recipe(seed=seed).scale_budget(effort), label_path).train_bundle()
        else:
            train_baseline(data, run, BASELINE_RECIPES[recipe].scale_budget(effort))
    print(f"wrote the models to {output_directory}; use them with --models {output_directory}")


def run_label(
    data_path: Path,
    label_path: Path | None,
    seed: int,
    effort: float,
    device: str,
    overwrite: bool,
    models_directory: Path | None = None,
) -> None:
    """Label the images that have no landmarks. The teacher's checkpoint is kept beside the label file."""
    with _require_train_extra("label"):
        from mvface.training.recipe import Recipe
        from mvface.training.teacher.labeling import create_teacher_labeler, label_images
        from mvface.training.teacher.self_labeling import CascadeLabeler

    label_path = label_path or _get_default_label_path(data_path)
    with _start_run(data_path, label_path, seed, device, overwrite) as (data, run):
        if not (images := data.read_images_without_landmarks()):
            raise MvfaceError(f"found no face to label: put images or videos in {data.directory / UNLABELED_DIRECTORY}")
        labeler = (
            CascadeLabeler(load_models(models_directory))
            if models_directory
            else create_teacher_labeler(run, Recipe(seed=seed).scale_budget(effort).teacher, data)
        )
        label_images(run, labeler, data, images, label_path)
    print(f"wrote the labels to {label_path}; use them with mvface train {data_path} --labels {label_path}")


def _get_default_label_path(data_path: Path) -> Path:
    return (data_path.parent if data_path.is_file() else data_path) / LABEL_FILE


@contextmanager
def _require_train_extra(command_name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MvfaceError(
            f"training needs {error.name}: in the mvface source directory, "
            f"use uv run --extra train mvface {command_name}, or pip install '.[train]'"
        ) from error


@contextmanager
def _start_run(
    data_path: Path, output_path: Path, seed: int, device: str, overwrite: bool
) -> Iterator[tuple[TrainingData, RunContext]]:
    """Check `output_path`, and yield the data and a run whose checkpoints are beside `output_path`."""
    from mvface.training.core.precision import select_device
    from mvface.training.core.processes import should_use_processes
    from mvface.training.core.run_context import RunContext
    from mvface.training.datasets.annotation_files import describe_unlabeled_images
    from mvface.training.datasets.training_set import TrainingData

    device, output_directory = select_device(device), output_path.parent
    uses_processes = should_use_processes()
    progress = create_progress()
    if uses_processes:  # a forked process cannot update the bars, and could inherit their lock while it is held
        progress.disable = True
    with translate_write_errors(output_directory), progress:
        output_directory.mkdir(parents=True, exist_ok=True)
        check_outputs([output_path], None, overwrite)
        data = TrainingData(data_path)
        for message in describe_unlabeled_images(data_path):
            print_message(progress, message)
        run = RunContext(output_directory, seed, data.digest, device, progress, uses_processes)
        run.log_message(
            f"read {len(data.faces)} labeled faces, and {len(data.validation_faces)} for validation; "
            f"the device is {device}"
        )
        yield data, run
