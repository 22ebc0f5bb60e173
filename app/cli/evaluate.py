"""The `mvface evaluate` command."""

from collections.abc import Sequence
from pathlib import Path

from mvface.app.runtime.progress import create_progress, print_message
from mvface.outputs.files.validation import check_outputs
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.training.datasets.annotation_files import describe_unlabeled_images
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import list_default_measures, run_protocol
from mvface.training.evaluation.predictor import create_predictor
from mvface.training.evaluation.protocol_names import Measure
from mvface.training.evaluation.report import REPORT_FILES, write_report

_MEASURE_COLUMN_WIDTH = max(map(len, Measure))


def run_evaluate(
    data_path: Path,
    measures: Sequence[Measure],
    method: str,
    models: Path | None,
    output_directory: Path | None,
    overwrite: bool,
) -> None:
    """Run `measures`, or else the default ones that the data supports, and print one line per metric."""
    if output_directory:
        with translate_write_errors(output_directory):
            output_directory.mkdir(parents=True, exist_ok=True)
        check_outputs([output_directory / name for name in REPORT_FILES], None, overwrite)
    for message in describe_unlabeled_images(data_path):
        print_message(create_progress(), message)

    evaluation_data = EvaluationData(data_path)
    predictor = create_predictor(method, models)
    results = {}
    for measure in measures or list_default_measures(evaluation_data):
        with create_progress() as progress:
            progress.add_task(f"Measuring {measure}", total=None)
            results[measure] = run_protocol(measure, evaluation_data, predictor)
        for metric in results[measure]:
            line = f"{measure:{_MEASURE_COLUMN_WIDTH}} {metric.name:40} {metric.value:7.4g} {metric.unit}"
            print(line.rstrip(), flush=True)
    if output_directory:
        write_report(results, output_directory)
