"""The options of `mvface label`, `train` and `evaluate`, named as the parameters of the functions that run them."""

from pathlib import Path
from typing import Any

import click

from mvface.app.cli import options
from mvface.app.cli.options import DIRECTORY, EnumChoice, FiniteFloatRange
from mvface.training.datasets.layout import LABEL_FILE
from mvface.training.evaluation.protocol_names import Measure
from mvface.training.recipe_names import RecipeName

_DATA_HELP = "DATA contains images with .pts files, dlib XML, or another layout listed in docs/training.md."

_seed_option = click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Random seed for sampling.")
_effort_option = click.option("--effort", type=FiniteFloatRange(0, 10), default=1, help="Scales the training time.")
_device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="Device for network training."
)


@click.command("label", epilog=_DATA_HELP)
@options.data_argument
@click.option(
    "--out",
    "label_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    show_default=f"DATA/{LABEL_FILE}",
    help="Label file to write.",
)
@click.option("--models", "models_directory", type=DIRECTORY, metavar="DIR", help="Label with DIR, not a teacher.")
@_seed_option
@_effort_option
@_device_option
@click.option("--overwrite", is_flag=True, help="Replace an existing label file.")
def label_command(**arguments: Any) -> None:
    """Pseudo-label faces for training.

    Trains a teacher network on the labeled faces of DATA, and labels the others, including the images and videos in
    DATA/unlabeled. A rerun reuses the teacher.
    """
    from mvface.app.cli.train import run_label

    run_label(**arguments)


@click.command("train", epilog=_DATA_HELP)
@options.data_argument
@click.option(
    "--out", "output_directory", type=DIRECTORY, required=True, metavar="DIR", help="Model directory to write."
)
@click.option(
    "--recipe",
    type=EnumChoice(RecipeName),
    default=RecipeName.SHIPPED.value,
    help="The production recipe, or a published baseline.",
)
@click.option(
    "--labels",
    "label_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    show_default=f"DATA/{LABEL_FILE}, if it exists",
    help="Pseudo-labels from mvface label.",
)
@click.option(
    "--base",
    "base_directory",
    type=DIRECTORY,
    metavar="DIR",
    help="Keep the landmark models of DIR, and train only gaze, action units and 3D landmarks.",
)
@click.option(
    "--fine-tune",
    "fine_tunes",
    is_flag=True,
    help="Continue training the detector and the cascade of --base, or of the bundled models.",
)
@_seed_option
@_effort_option
@_device_option
@click.option("--overwrite", is_flag=True, help="Replace existing models in the output directory.")
def train_command(**arguments: Any) -> None:
    """Train a model directory.

    Run the same command again to resume.
    """
    from mvface.app.cli.train import run_train

    run_train(**arguments)


@click.command("evaluate", epilog=_DATA_HELP)
@options.data_argument
@click.option(
    "--measure",
    "measures",
    type=EnumChoice(Measure),
    multiple=True,
    show_default="all that DATA supports, except search",
    help="An evaluation protocol to run. Repeatable.",
)
@options.method_option
@options.models_option
@click.option(
    "--out", "output_directory", type=DIRECTORY, metavar="DIR", help="Write JSON, error curves and worst cases to DIR."
)
@options.overwrite_option
def evaluate_command(**arguments: Any) -> None:
    """Measure accuracy and speed on labeled images or videos."""
    from mvface.app.cli.evaluate import run_evaluate

    run_evaluate(**arguments)
