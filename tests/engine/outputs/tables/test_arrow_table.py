import csv
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from analysis_support import make_face, make_results

from mvface import Eye, Gaze, to_dataframe
from mvface.face import ACTION_UNITS
from mvface.outputs.config import OutputConfig
from mvface.outputs.field_groups import FieldGroup
from mvface.outputs.fields import select_fields
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.sink import SinkContext
from mvface.outputs.tables.parquet_sink import ParquetSink
from mvface.outputs.tables.serialization import CsvFormatter

FULL_FACE = make_face(
    3,
    gaze=Gaze(10.0, 20.0),
    right_eye=Eye(0.9, (10.0, 20.0), Gaze(0.0, 30.0)),
    landmarks_3d=np.arange(204, dtype=np.float32).reshape(68, 3),
    action_units=dict.fromkeys(ACTION_UNITS, 0.25) | {12: 0.75},
)
RESULTS = make_results([[make_face(0, None), FULL_FACE], [], [FULL_FACE]] * 3)
FIELDS = select_fields(frozenset(FieldGroup))


def write_parquet(path, results, fields=FIELDS):
    with OutputTransaction([path]) as transaction:
        with closing(
            ParquetSink(path, SinkContext(OutputConfig(), transaction, None, fields, {"source": "clip"}))
        ) as sink:
            for result in results:
                sink.write_result(result)
        transaction.commit()
    return path


@pytest.fixture
def parquet_path(tmp_path):
    return write_parquet(tmp_path / "out.parquet", RESULTS)


def test_long_table_is_written_in_row_groups(tmp_path):
    path = write_parquet(tmp_path / "out.parquet", make_results([[]] * 20_000), select_fields(()))
    assert pq.read_metadata(path).num_row_groups == 3
    assert pq.read_table(path)["frame"].to_pylist() == list(range(1, 20_001))


def test_parquet_has_the_columns_values_and_blanks_of_the_csv(parquet_path):
    formatter = CsvFormatter(FIELDS)
    csv_rows = list(csv.DictReader((formatter.header + "".join(map(formatter.format_rows, RESULTS))).splitlines()))
    table = pq.read_table(parquet_path)
    table = table.rename_columns([name.removesuffix("_mm") for name in table.column_names])
    assert table.column_names == list(csv_rows[0])
    for row, csv_row in zip(table.to_pylist(), csv_rows, strict=True):
        assert row == pytest.approx({key: float(cell) if cell else None for key, cell in csv_row.items()}, abs=0.005)


def test_duckdb_distinguishes_pixel_and_3d_columns(parquet_path):
    table = duckdb.read_parquet(str(parquet_path))
    assert table.columns == pq.read_schema(parquet_path).names
    assert table.filter("face_id = 3").project("x_1, X_1_mm, Z_67_mm").fetchall()[0] == pytest.approx((1.126, 3, 203))
    assert table.filter("face_id IS NULL").count("*").fetchall() == [(3,)]


def test_parquet_uses_only_the_encodings_that_every_reader_has(parquet_path):
    group = pq.read_metadata(parquet_path).row_group(0)
    encodings = {encoding for index in range(group.num_columns) for encoding in group.column(index).encodings}
    assert encodings <= {"PLAIN", "RLE", "RLE_DICTIONARY"}


def test_dataframe_equals_the_parquet_file_and_has_nullable_integers(parquet_path):
    pd = pytest.importorskip("pandas")
    table, stored = to_dataframe(iter(RESULTS), list(FieldGroup)), pd.read_parquet(parquet_path)
    pd.testing.assert_frame_equal(table, stored.rename(columns=lambda name: name.removesuffix("_mm")))
    assert table["face_id"].tolist()[:3] == [0, 3, pd.NA] and stored.attrs["mvface"]["source"] == "clip"
    types = table.dtypes[["face_id", "success", "AU12_c", "timestamp", "x_0"]].astype(str).tolist()
    assert types == ["Int32", "Int8", "Int8", "float64", "float32"]


def test_dataframe_columns_follow_fields_and_source():
    pytest.importorskip("pandas")
    assert list(to_dataframe([], "mouth")) == [
        "frame",
        "face_id",
        "timestamp",
        "confidence",
        "success",
        "mouth_opening",
    ]
    assert to_dataframe([replace(RESULTS[1], file=Path("a/=1.jpg"))])["file"].tolist() == ["=1.jpg"]


def test_dataframe_errors_name_the_cause(monkeypatch):
    with pytest.raises(ValueError, match="got 'nose'"):
        to_dataframe([], ["nose"])
    with pytest.raises(TypeError, match=r"Result objects of mvface\.track, got list"):
        to_dataframe([[FULL_FACE]])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        to_dataframe([])
