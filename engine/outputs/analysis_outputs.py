"""Opens the Parquet, summary and crop outputs. Each is imported only if it is requested, to keep startup fast."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from mvface.errors import OutputError
from mvface.outputs.files.metadata import Metadata
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.writing import LineWriter
from mvface.outputs.tables.fields import OutputField
from mvface.result import Result

if TYPE_CHECKING:
    from mvface.outputs.result_writer import OutputTargets


def open_analysis_outputs(
    targets: OutputTargets,
    transaction: OutputTransaction,
    stack: ExitStack,
    first_result: Result,
    fields: Sequence[OutputField],
    metadata: Metadata | None,
) -> list[Callable[[Result], None]]:
    """Open the requested outputs, and return for each a function that writes a result.

    Args:
        targets: The outputs to write.
        transaction: The transaction in which to stage the files.
        stack: Finalizes the files when it closes.
        first_result: The first result that will be written.
        fields: The fields of the Parquet file.
        metadata: Describes the run in the Parquet file.

    Raises:
        OutputError: An output cannot be opened, or a summary is requested of independently fitted images.
    """
    writers: list[Callable[[Result], None]] = []
    if targets.summary:
        from mvface.outputs.tables.summary import SummaryBuilder, format_summary_csv

        if first_result.is_independent:
            raise OutputError(
                f"cannot write {targets.summary}: a summary requires a video, and these images are fitted independently"
            )
        builder = SummaryBuilder()
        lines = stack.enter_context(closing(LineWriter(targets.summary, transaction)))
        stack.callback(lambda: lines.write(format_summary_csv(builder.finish_summaries())))
        writers.append(builder.add_result)
    if targets.parquet:
        from mvface.outputs.tables.parquet_sink import ParquetWriter

        parquet_writer = ParquetWriter(targets.parquet, transaction, fields, metadata or {})
        writers.append(stack.enter_context(closing(parquet_writer)).write_result)
    if targets.crops:
        from mvface.outputs.images.crop_sink import CropWriter

        writers.append(CropWriter(targets.crops, transaction).write_result)
    return writers
