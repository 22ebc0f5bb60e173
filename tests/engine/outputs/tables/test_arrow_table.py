import csv
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from analysis_support import make_face, make_results

from mvface import Eye, Gaze, to_dataframe
from mvface.face import ACTION_UNITS
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.tables.field_groups import FieldGroup
from mvface.outputs.tables.fields import select_fields
from mvface.outputs.tables.parquet_sink import ParquetWriter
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


@pytest.fixture
def parquet_path(tmp_path, monkeypatch):
    monkeypatch.setattr("mvface.outputs.tables.arrow_table._BATCH_ROW_COUNT", 4)
    path = tmp_path / "out.parquet"
    with OutputTransaction([path]) as transaction:
        with closing(ParquetWriter(path, transaction, FIELDS, {"source": "clip"})) as writer:
            for result in RESULTS:
                writer.write_result(result)
        transaction.commit()
    return path


def test_parquet_has_the_columns_values_and_blanks_of_the_csv(parquet_path):
    formatter = CsvFormatter(FIELDS)
    csv_rows = list(csv.DictReader((formatter.header + "".join(map(formatter.format_rows, RESULTS))).splitlines()))
    table = pq.read_table(parquet_path)
    assert table.column_names == list(csv_rows[0]) and pq.read_metadata(parquet_path).num_row_groups == 3
    for row, csv_row in zip(table.to_pylist(), csv_rows, strict=True):
        assert row == pytest.approx({key: float(cell) if cell else None for key, cell in csv_row.items()}, abs=0.005)


def test_dataframe_equals_the_parquet_file_and_has_nullable_integers(parquet_path):
    pd = pytest.importorskip("pandas")
    table, stored = to_dataframe(iter(RESULTS), list(FieldGroup)), pd.read_parquet(parquet_path)
    pd.testing.assert_frame_equal(table, stored)
    assert table["face_id"].tolist()[:3] == [0, 3, pd.NA] and stored.attrs == {"mvface": {"source": "clip"}}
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
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        to_dataframe([])
