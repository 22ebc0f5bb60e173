"""The arguments of `mvface label`, `mvface train` and `mvface evaluate`."""

from pathlib import Path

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
@click.option("--models", type=DIRECTORY, metavar="DIR", help="Label with the cascade of DIR, and train no teacher.")
@_seed_option
@_effort_option
@_device_option
@click.option("--overwrite", is_flag=True, help="Replace an existing label file.")
def label_command(
    data: Path, label_path: Path | None, models: Path | None, seed: int, effort: float, device: str, overwrite: bool
) -> None:
    """Pseudo-label faces for training.

    Trains a teacher network on the labeled faces of DATA, and labels the others, including the images and videos in
    DATA/unlabeled. A rerun reuses the teacher.
    """
    from mvface.app.cli.train import run_label

    run_label(data, label_path, seed, effort, device, overwrite, models)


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
def train_command(
    data: Path,
    output_directory: Path,
    recipe: RecipeName,
    label_path: Path | None,
    base_directory: Path | None,
    fine_tunes: bool,
    seed: int,
    effort: float,
    device: str,
    overwrite: bool,
) -> None:
    """Train a model directory.

    Run the same command again to resume.
    """
    if (base_directory or fine_tunes or label_path) and recipe is not RecipeName.SHIPPED:
        raise click.UsageError("--base, --fine-tune and --labels cannot be combined with a baseline --recipe")
    if base_directory and label_path and not fine_tunes:
        raise click.UsageError("--base uses --labels only with --fine-tune")

    from mvface.app.cli.train import run_train

    run_train(data, output_directory, recipe, seed, effort, device, overwrite, label_path, base_directory, fine_tunes)


@click.command("evaluate", epilog=_DATA_HELP)
@options.data_argument
@click.option(
    "--measure",
    "protocols",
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
def evaluate_command(
    data: Path,
    protocols: tuple[Measure, ...],
    method: str,
    models: Path | None,
    output_directory: Path | None,
    overwrite: bool,
) -> None:
    """Measure accuracy and speed on labeled images or videos."""
    from mvface.app.cli.evaluate import run_evaluate

    run_evaluate(data, protocols, method, models, output_directory, overwrite)
