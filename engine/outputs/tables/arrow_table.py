"""Converts results to Arrow tables that have the CSV's columns, with types, nulls and unrounded values."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mvface.face import Face
from mvface.outputs.field_groups import FIELD_GROUP_SET
from mvface.outputs.fields import OutputField, ValueType, list_column_fields, select_fields
from mvface.result import Result

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROW_COUNT = 8192  # a Parquet row group. Each one adds about 1 kB per column to the writer's memory


class TableBuilder:
    """Buffers the CSV columns of `fields`, which `schema` describes, and keeps no reference to the images."""

    def __init__(self, fields: Sequence[OutputField]) -> None:
        self._fields = list_column_fields(fields)
        self.schema = pa.schema(
            (column, pa.string() if field.value_type is ValueType.TEXT else pa.type_for_alias(field.column_type))
            for field in self._fields
            for column in field.csv_columns
        )
        self._values: list[list[Any]] = [[] for _ in self._fields]

    def add_result(self, result: Result) -> None:
        """Buffer one row per face in `result`, or one row with null face columns if it has no face."""
        faces: Sequence[Face | None] = result.faces or (None,)
        for face in faces:
            for field, values in zip(self._fields, self._values, strict=True):
                subject = result if field.is_per_frame else face
                values.append(subject and field.get_value(subject))

    @property
    def is_full(self) -> bool:
        """Whether the buffered rows make a complete batch."""
        return len(self._values[0]) >= _BATCH_ROW_COUNT

    def take_batch(self) -> pa.RecordBatch:
        """Remove the buffered rows, and return them."""
        field_values, self._values = self._values, [[] for _ in self._fields]
        columns = chain.from_iterable(map(_build_columns, self._fields, field_values, strict=True))
        return pa.RecordBatch.from_arrays(list(columns), schema=self.schema)


def to_dataframe(results: Iterable[Result], fields: Iterable[str] | None = None) -> pd.DataFrame:
    """Return a pandas table with the CSV's columns: one row per face and frame, or per frame without a face.

    Integer columns have nullable types, such as `Int32`, and missing floats are NaN. Values are not rounded.

    Args:
        results: The results of one source. They are read once, and their images are not kept.
        fields: The names of the column groups, as for `--fields`, or None for all but "3d".

    Raises:
        TypeError: An item of `results` is not a `Result`.
        ValueError: A name in `fields` is not a group.
        ModuleNotFoundError: pandas is not installed.
    """
    groups = FIELD_GROUP_SET.parse_selection("default" if fields is None else fields, "fields")
    try:
        import pandas as pd
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_dataframe requires pandas: run pip install pandas", name="pandas") from error

    builder, batches = TableBuilder(select_fields(groups, has_file=True)), []
    for result in results:
        if not isinstance(result, Result):
            raise TypeError(f"results must contain the Result objects of mvface.track, got {type(result).__name__}")
        builder.add_result(result)
        if builder.is_full:
            batches.append(builder.take_batch())
    table = pa.Table.from_batches([*batches, builder.take_batch()])
    if table["file"].null_count == len(table):
        table = table.drop_columns("file")
    return table.to_pandas(types_mapper={pa.int8(): pd.Int8Dtype(), pa.int32(): pd.Int32Dtype()}.get)


def _build_columns(field: OutputField, values: list[Any]) -> Iterator[pa.Array]:
    """Yield the columns of `field` from its value in each row. None is null."""
    if field.value_type is ValueType.TEXT:
        yield pa.array([value or None for value in values], pa.string())
        return
    is_valid = np.array([value is not None for value in values], bool)
    cells = [value for value in values if value is not None]
    if field.value_type is ValueType.MAPPING:
        cells = [list(mapping.values()) for mapping in cells]
    columns = np.zeros((len(field.csv_columns), len(values)), field.column_type)
    columns[:, is_valid] = np.array(cells, field.column_type).T.reshape(len(columns), len(cells))
    validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    for column in columns:  # `pa.array` would import pandas, if it is installed
        yield pa.Array.from_buffers(pa.type_for_alias(field.column_type), len(values), [validity, pa.py_buffer(column)])
