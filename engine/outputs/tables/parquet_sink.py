"""Writes results to a Parquet file, one row group at a time."""

import json
from contextlib import ExitStack
from io import BufferedWriter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.files.writing import open_output_file
from mvface.outputs.sink import Sink, SinkContext
from mvface.outputs.tables.arrow_table import TableBuilder
from mvface.result import Result

_METADATA_KEY = "mvface"
_PANDAS_ATTRS_KEY = "PANDAS_ATTRS"  # `pandas.read_parquet` loads this one into `DataFrame.attrs`


class ParquetSink(Sink):
    """A Parquet file with the CSV's columns. It is readable once it is closed."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        self._path = path
        self._builder = TableBuilder(context.fields)
        schema = self._builder.schema.with_metadata(
            {
                _METADATA_KEY: json.dumps(context.metadata),
                _PANDAS_ATTRS_KEY: json.dumps({_METADATA_KEY: context.metadata}),
                "pandas": json.dumps(_describe_pandas_types(self._builder.schema)),
            }
        )
        float_columns = [column.name for column in schema if pa.types.is_floating(column.type)]
        with translate_write_errors(path), ExitStack() as stack:
            file = stack.enter_context(BufferedWriter(open_output_file(context.transaction.stage_file(path))))
            self._writer = pq.ParquetWriter(
                file,
                schema,
                compression="zstd",
                use_dictionary=[name for name in schema.names if name not in float_columns],
                use_byte_stream_split=float_columns,  # groups the bytes that change slowly, so that they compress
            )
            stack.callback(self._writer.close)
            self._resources = stack.pop_all()

    def write_result(self, result: Result) -> None:
        self._builder.add_result(result)
        if self._builder.is_full:
            with translate_write_errors(self._path):
                self._write_batch()

    def close(self) -> None:
        with translate_write_errors(self._path), self._resources:
            self._write_batch()

    def _write_batch(self) -> None:
        if batch := self._builder.take_batch():
            self._writer.write_batch(batch)


def _describe_pandas_types(schema: pa.Schema) -> dict[str, object]:
    """Return the metadata with which pandas reads integer columns as nullable integers, instead of as floats."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": str(kind), "numpy_type": str(kind).title(), "metadata": None}
        for name, kind in zip(schema.names, schema.types, strict=True)
        if pa.types.is_integer(kind)
    ]
    return {"index_columns": [], "column_indexes": [], "columns": columns}
