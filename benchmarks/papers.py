"""Compares the published methods, and draws the plots of docs/baselines.md."""

import json
import time
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from table import print_table

import mvface
from mvface.app.cli import options
from mvface.geometry.landmarks import Box
from mvface.model_bundle import MANIFEST_FILE, load_models
from mvface.training.evaluation.box_fitting import compute_2d_label_box
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.nme import BOX_NME, INTEROCULAR_NME
from mvface.training.evaluation.predictor import create_predictor
from mvface.training.evaluation.protocol_names import Measure
from mvface.training.evaluation.protocols.clm_search import SEARCH_FUNCTIONS, VIEW_NAMES, create_trials, run_trials
from mvface.training.evaluation.protocols.latency import pin_to_one_core
from mvface.training.evaluation.report import plot_error_curves

_CASCADE_RECIPES = "sdm", "sdm+", "smr-l2", "smr"
_FOREST_RECIPES = "rfrv-clm", "1d-h", "1d-v", "2d-g", "2d-gmh", "2d-gmv", "2d-d"
_MAX_PLOTTED_ERROR_BY_SET = {"common": 10, "challenging": 20}
_SEARCH_STATISTICS = "median", "mean", "80th percentile", "90th percentile"
_TIMING_REPEAT_COUNT = 5
_TIMED_FACE_COUNT = 20
_TIMED_TRIAL_STRIDES = {"one start": 7, "five starts": 31}
_DPI = 80

type Results = dict[str, dict[str, Metric]]  # by recipe name, then by metric name


def compare_cascades(data: EvaluationData, models_root: Path, plot_directory: Path) -> None:
    """Print the SMR table for the recipes in `models_root` on `data`, and write its plot to `plot_directory`."""
    directories = {name: models_root / name for name in _CASCADE_RECIPES} | {"shipped": None}
    results = _evaluate_recipes(Measure.STILLS, data, directories)

    timed_faces = data.landmark_sets["common"][:_TIMED_FACE_COUNT]
    inputs = [(face.load_gray_image(), compute_2d_label_box(face)) for face in timed_faces]
    runs_ms = [
        [_measure_fit_ms(inputs, directory) for directory in directories.values()] for _ in range(_TIMING_REPEAT_COUNT)
    ]

    rows = []
    for (name, directory), time_ms in zip(directories.items(), np.min(runs_ms, axis=0), strict=True):
        models = load_models(directory)
        metrics = results[name]
        errors = " / ".join(f"{metrics[f'{set_name}: NME'].value:.2f}" for set_name in _MAX_PLOTTED_ERROR_BY_SET)
        failures = " / ".join(
            f"{metrics[f'{set_name}: failures'].value:.1f}%" for set_name in _MAX_PLOTTED_ERROR_BY_SET
        )
        rows.append((name, len(models.shape.modes), models.stages[-1].step_size, errors, failures, f"{time_ms:.1f}"))
    print_table(("Recipe", "Modes", "Step size", "NME, common / challenging", "Failures", "ms"), rows)
    _plot_cascades(results, models_root).savefig(plot_directory / "papers-smr.png", dpi=_DPI)


def compare_forests(data: EvaluationData, models_root: Path, plot_directory: Path) -> None:
    """Print the MV-CLM tables for the recipes in `models_root` on `data`, and write their plot to `plot_directory`."""
    directories = {name: models_root / name for name in _FOREST_RECIPES}
    results = _evaluate_recipes(Measure.SEARCH, data, directories)
    bundles = [load_models(directory) for directory in directories.values()]
    for search_name, search in SEARCH_FUNCTIONS.items():
        # Timed again in interleaved runs, because machine speed drifts by more than the view partitions differ.
        stride = _TIMED_TRIAL_STRIDES[search_name]
        workloads = [(create_trials(data.aflw2000_faces, models.shape)[::stride], models) for models in bundles]
        runs_ms = [
            [run_trials(trials, models, search)[1] for trials, models in workloads] for _ in range(_TIMING_REPEAT_COUNT)
        ]

        metric_names = [f"{search_name}: {statistic}" for statistic in _SEARCH_STATISTICS]
        metric_names += [f"{search_name}, {view_name}: mean" for view_name in VIEW_NAMES]
        rows = []
        for (name, metrics), time_ms in zip(results.items(), np.min(runs_ms, axis=0), strict=True):
            errors = [f"{metrics[metric_name].value:.2f}" for metric_name in metric_names]
            rows.append((name, *errors, f"{time_ms:.2f}", f"{metrics['size of the trees'].value:.1f}"))
        print_table((search_name.capitalize(), *_SEARCH_STATISTICS, *VIEW_NAMES, "ms", "MB"), rows)
    _plot_forests(results).savefig(plot_directory / "papers-clm.png", dpi=_DPI)


def _evaluate_recipes(measure: Measure, data: EvaluationData, directories: dict[str, Path | None]) -> Results:
    results = {}
    for name, directory in directories.items():
        metrics = run_protocol(measure, data, create_predictor(models_directory=directory))
        results[name] = {metric.name: metric for metric in metrics}
    return results


def _get_sample_errors(results: Results, metric_name: str) -> dict[str, list[float]]:
    return {name: [sample.error for sample in metrics[metric_name].samples] for name, metrics in results.items()}


def _measure_fit_ms(inputs: list[tuple[np.ndarray, Box]], models_directory: Path | None) -> float:
    start_time_s = time.perf_counter()
    for gray_image, box in inputs:
        mvface.fit(gray_image, box, models=models_directory)
    return 1000 * (time.perf_counter() - start_time_s) / len(inputs)


def _plot_cascades(results: Results, models_root: Path) -> Figure:
    figure = Figure((15, 4.4), layout="constrained")
    *curve_axes, step_size_axes = figure.subplots(1, 3)
    for axes, (set_name, max_error) in zip(curve_axes, _MAX_PLOTTED_ERROR_BY_SET.items(), strict=True):
        errors = _get_sample_errors(results, f"{set_name}: NME")
        plot_error_curves(axes, f"300-W, {set_name}", errors, INTEROCULAR_NME.unit, max_error)
    for name in _CASCADE_RECIPES:
        manifest = json.loads((models_root / name / MANIFEST_FILE).read_bytes())
        errors_by_step_size = manifest["held_out_error_by_step_size"]
        step_sizes = [float(step_size) for step_size in errors_by_step_size]
        percent_errors = [100 * error for error in errors_by_step_size.values()]
        step_size_axes.plot(step_sizes, percent_errors, "o-", label=name, markersize=3)
    step_size_axes.set(
        title="Cross-validation of the step size", xlabel=r"$\gamma$", ylabel="held-out error, % of face width"
    )
    step_size_axes.grid(alpha=0.3)
    step_size_axes.legend(fontsize="small")
    return figure


def _plot_forests(results: Results) -> Figure:
    figure = Figure((15, 8.4), layout="constrained")
    metric_names = {"all": "five starts: mean"} | {view: f"five starts, {view}: mean" for view in VIEW_NAMES}
    for axes, (view_name, metric_name) in zip(figure.subplots(2, 3).flat, metric_names.items(), strict=True):
        errors = _get_sample_errors(results, metric_name)
        plot_error_curves(axes, f"{view_name}: {len(errors['2d-d'])} searches", errors, BOX_NME.unit, max_error=15)
    return figure


@click.command(context_settings={"show_default": True})
@options.data_argument
@click.argument("models", type=options.DIRECTORY)
@click.option("--plots", type=options.DIRECTORY, default="docs", help="The output directory for the plots.")
@click.option("--cascades/--no-cascades", default=True, help="Compare SDM, SDM+ and SMR.")
@click.option("--forests/--no-forests", default=True, help="Compare RFRV-CLM and the MV-CLM view partitions.")
def main(data_path: Path, models: Path, plots: Path, cascades: bool, forests: bool) -> None:
    """Compare the published methods. MODELS contains one model directory per recipe, named after the recipe."""
    evaluation_data = EvaluationData(data_path)
    with pin_to_one_core():
        if cascades:
            compare_cascades(evaluation_data, models, plots)
        if forests:
            compare_forests(evaluation_data, models, plots)


if __name__ == "__main__":
    main()
