"""The outputs of frames that come from image files."""

import csv
import io
import json
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import decode_video, read_csv

import mvface
from mvface.app.runtime.sinks import open_sinks, select_result_fields
from mvface.outputs.config import OutputConfig
from mvface.outputs.field_groups import DEFAULT_FIELD_GROUPS
from mvface.outputs.fields import select_fields
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.sink import SinkContext
from mvface.outputs.tables.serialization import CsvFormatter, JsonFormatter
from mvface.result import Result

FIELDS = select_fields(DEFAULT_FIELD_GROUPS, has_file=True)


def make_result(name, image=None, faces=(), index=0):
    return Result(index, index / 30, image, list(faces), 0.0, 0.0, file=Path("photos", name))


def write_results(targets, results):
    source = Mock(rate_hz=30, start_s=0, duration_s=1, color_tags=None, audio_track=None, is_live=False)
    config = OutputConfig(targets)
    with OutputTransaction(config.paths) as transaction:
        with open_sinks(
            SinkContext(config, transaction, source, select_result_fields(config, results[0]))
        ) as write_result:
            for result in results:
                write_result(result)
        transaction.commit()


def parse_file_cell(name):
    formatter = CsvFormatter(FIELDS)
    (row,) = csv.DictReader(io.StringIO(formatter.header + formatter.format_rows(make_result(name)), newline=""))
    return row["file"]


@given(st.text("=+-@ \t\r\n\",;'%a顔"))
def test_file_cell_names_the_file_and_is_never_a_formula(stem):
    cell = parse_file_cell(f"{stem}.png")
    assert Path(cell) == Path(f"{stem}.png") and cell.lstrip()[0] not in "=+-@"
    assert json.loads(JsonFormatter(FIELDS).format_line(make_result(f"{stem}.png")))["file"] == f"{stem}.png"


@pytest.mark.skipif(os.name == "nt", reason="Windows names are Unicode")
def test_invalid_bytes_and_control_characters_are_escaped():
    name = os.fsdecode(b"caf\xe9\x1b.png")
    assert parse_file_cell(name) == r"caf\xe9\x1b.png"
    assert json.loads(JsonFormatter(FIELDS).format_line(make_result(name)))["file"] == "caf\\xe9\x1b.png"


def test_images_of_other_sizes_are_named_and_fitted_with_their_overlay(tmp_path, portrait):
    face = replace(mvface.fit(portrait)[0], left_eye=mvface.Eye(), right_eye=mvface.Eye())
    height, width = portrait.shape[:2]
    gray = np.full_like(portrait, 90)
    # Twice the height and 1.5 times the width: it is halved, and gets a border of width / 8 on each side.
    large = np.full((2 * height, width * 3 // 2, 3), 90, np.uint8)
    large_face = replace(face, landmarks=2 * (face.landmarks + 0.5 - np.float32((width / 8, 0))) - 0.5)
    targets = {"video": tmp_path / "out.mp4", "csv": tmp_path / "out.csv", "jsonl": tmp_path / "out.jsonl"}
    write_results(targets, [make_result("a.png", gray, [face]), make_result("b.png", large, [large_face], 1)])

    assert [list(row.items())[-1] for row in read_csv(targets["csv"])] == [("file", "a.png"), ("file", "b.png")]
    assert [json.loads(line)["file"] for line in targets["jsonl"].read_text().splitlines()] == ["a.png", "b.png"]
    (_, expected), (_, fitted) = decode_video(targets["video"])
    border = width // 8
    assert fitted[:, : border - 4].mean() < 5 and expected.max() > 200
    assert np.abs(fitted.astype(int) - expected)[:, border + 4 : -border - 4].max() < 60


def test_pts_holds_the_largest_face(tmp_path, portrait):
    (face,) = mvface.fit(portrait)
    faces = [replace(face, landmarks=face.landmarks / 2), face]
    write_results({"pts": tmp_path / "a.pts"}, [make_result("a.png", portrait, faces)])
    assert np.loadtxt(tmp_path / "a.pts", skiprows=3, max_rows=68) == pytest.approx(face.landmarks + 1, abs=1e-3)
