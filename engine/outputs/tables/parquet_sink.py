"""Writes results to a Parquet file, one row group at a time."""

import json
import re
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
        self._path, self._context = path, context
        self._builder = TableBuilder(context.fields)
        # SQL engines ignore case, so they would read the pixel column x_0 for the 3D column X_0.
        self._schema = schema = pa.schema(
            column.with_name(re.sub(r"^[XYZ]_\d+$", r"\g<0>_mm", column.name)) for column in self._builder.schema
        )
        repetitive_columns = [column.name for column in schema if not pa.types.is_floating(column.type)]
        with translate_write_errors(path), ExitStack() as stack:
            file = stack.enter_context(BufferedWriter(open_output_file(context.transaction.stage_file(path))))
            # A stored Arrow schema would hide the metadata that is added at the end.
            self._writer = stack.enter_context(
                pq.ParquetWriter(
                    file, schema, compression="zstd", use_dictionary=repetitive_columns, store_schema=False
                )
            )
            self._resources = stack.pop_all()

    def write_result(self, result: Result) -> None:
        self._builder.add_result(result)
        if self._builder.is_full:
            with translate_write_errors(self._path):
                self._write_batch()

    def close(self) -> None:
        with translate_write_errors(self._path), self._resources:
            self._write_batch()
            metadata = self._context.describe_run()
            values = {
                _METADATA_KEY: metadata,
                _PANDAS_ATTRS_KEY: {_METADATA_KEY: metadata},
                "pandas": _describe_pandas_types(self._schema),
            }
            self._writer.add_key_value_metadata({key: json.dumps(value) for key, value in values.items()})

    def _write_batch(self) -> None:
        if batch := self._builder.take_batch():
            self._writer.write_batch(batch.rename_columns(self._schema.names))


def _describe_pandas_types(schema: pa.Schema) -> dict[str, object]:
    """Return the metadata with which pandas reads integer columns as nullable integers, instead of as floats."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": str(kind), "numpy_type": str(kind).title(), "metadata": None}
        for name, kind in zip(schema.names, schema.types, strict=True)
        if pa.types.is_integer(kind)
    ]
    return {"index_columns": [], "column_indexes": [], "columns": columns}
