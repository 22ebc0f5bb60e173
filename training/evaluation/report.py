"""Writes evaluation results as JSON, cumulative error curves and a sheet of the worst samples."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mvface.geometry.landmarks import CONTOURS, compute_bounding_box, get_center_and_size
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.files.writing import write_file
from mvface.sources.images.decoding import read_image
from mvface.training.evaluation.metrics import Metric, SampleResult
from mvface.training.evaluation.protocol_names import Measure

REPORT_FILES = "figures.json", "curves.png", "worst.png"
_SHEET_COLUMN_COUNT = 8
_MAX_SHEET_ROW_COUNT = 8
_TILE_SIZE_PX = 256
_CROP_TO_FACE_RATIO = 1.7
_MAX_TITLE_LENGTH = 28

type Results = Mapping[Measure, list[Metric]]


def write_report(results: Results, output_directory: Path) -> None:
    """Write `REPORT_FILES`.

    The plots show the metrics that have per-face samples. If there is none, stale plots are deleted.

    Args:
        results: The metrics of each protocol that ran.
        output_directory: An existing directory.

    Raises:
        OutputError: A file cannot be written.
    """
    json_path, curves_path, worst_path = (output_directory / name for name in REPORT_FILES)
    document = {measure: list(map(_serialize_metric, metrics)) for measure, metrics in results.items()}
    write_file(json_path, json.dumps(document, indent=1) + "\n")

    plotted_results = {}
    for measure, metrics in results.items():
        if metrics_with_samples := [metric for metric in metrics if metric.samples]:
            plotted_results[measure] = metrics_with_samples
    for path, create_figure in ((curves_path, _create_curves_figure), (worst_path, _create_worst_samples_figure)):
        with translate_write_errors(path):
            if plotted_results:
                create_figure(plotted_results).savefig(path)
            else:
                path.unlink(missing_ok=True)


def plot_error_curves(
    axes: Axes, title: str, errors_by_name: Mapping[str, Sequence[float]], unit: str, max_error: float = 10
) -> None:
    """Plot cumulative error distributions.

    Args:
        axes: The axes to draw on.
        title: The plot's title.
        errors_by_name: The per-face errors of each curve. NaN counts as exceeding every threshold.
        unit: The unit of the errors.
        max_error: The upper limit of the x axis.
    """
    thresholds = np.linspace(0, max_error, 200)
    for name, errors in errors_by_name.items():
        percentages = 100 * np.searchsorted(np.sort(errors), thresholds, "right") / len(errors)
        axes.plot(thresholds, percentages, label=name, linewidth=1.3)
    axes.set(title=title, xlabel=f"error, {unit}", ylabel="% of faces", xlim=(0, max_error), ylim=(0, 100))
    axes.grid(alpha=0.3)
    for text in axes.legend(fontsize="small", loc="lower right").texts:
        text.set_parse_math(False)  # a set may be named after a file, and so contain "$"


def _serialize_number(value: float) -> float | None:
    return round(float(value), 4) if math.isfinite(value) else None


def _serialize_metric(metric: Metric) -> dict[str, object]:
    """The keys are the stored format of figures.json."""
    return {
        "name": metric.name,
        "value": _serialize_number(metric.value),
        "unit": metric.unit,
        "cases": [{"name": sample.name, "error": _serialize_number(sample.error)} for sample in metric.samples],
    }


def _get_subset_name(metric: Metric) -> str:
    """Return "common" for the metric "common: NME"."""
    return metric.name.rpartition(":")[0]


def _create_curves_figure(results: Results) -> Figure:
    figure = Figure((5.5 * len(results), 4.5), layout="constrained")
    (axes_row,) = figure.subplots(1, len(results), squeeze=False)
    for axes, (measure, metrics) in zip(axes_row, results.items(), strict=True):
        errors_by_name = {_get_subset_name(metric): [sample.error for sample in metric.samples] for metric in metrics}
        plot_error_curves(axes, measure, errors_by_name, metrics[0].unit)
    return figure


def _create_worst_samples_figure(results: Results) -> Figure:
    """Draw one row per metric, with the largest error first."""
    row_metrics = [metric for metrics in results.values() for metric in metrics][:_MAX_SHEET_ROW_COUNT]
    figure = Figure((2 * _SHEET_COLUMN_COUNT, 2.3 * len(row_metrics)), layout="constrained")
    axes_grid = figure.subplots(len(row_metrics), _SHEET_COLUMN_COUNT, squeeze=False)
    for axes_row, metric in zip(axes_grid, row_metrics, strict=True):
        samples = [sample for sample in metric.samples if sample.image is not None]
        samples.sort(key=lambda sample: -sample.sort_key)
        for axes in axes_row:
            axes.set(xticks=[], yticks=[], frame_on=False)
        axes_row[0].set_ylabel(_get_subset_name(metric), parse_math=False)
        for axes, sample in zip(axes_row, samples, strict=False):
            _draw_sample(axes, sample)
    return figure


def _draw_sample(axes: Axes, sample: SampleResult) -> None:
    assert sample.image is not None
    image = read_image(sample.image) if isinstance(sample.image, Path) else sample.image
    x, y, face_size_px = get_center_and_size(compute_bounding_box(sample.label_points))
    radius_px = _CROP_TO_FACE_RATIO * face_size_px / 2
    crop = cv2.getRectSubPix(image, [round(2 * radius_px)] * 2, (x, y))
    rgb_tile = cv2.resize(crop, (_TILE_SIZE_PX, _TILE_SIZE_PX), interpolation=cv2.INTER_AREA)[..., ::-1]
    axes.imshow(rgb_tile, extent=(x - radius_px, x + radius_px, y + radius_px, y - radius_px))
    axes.autoscale(False)
    for points, color in ((sample.label_points, "lime"), (sample.predicted_points, "red")):
        if points is not None:
            for contour in CONTOURS:
                axes.plot(*points[list(contour)].T, color=color, linewidth=0.8)
    error_text = "no prediction" if math.isnan(sample.error) else f"{sample.error:.1f}"
    axes.set_title(f"{sample.name[-_MAX_TITLE_LENGTH:]}\n{error_text}", fontsize=7, parse_math=False)
