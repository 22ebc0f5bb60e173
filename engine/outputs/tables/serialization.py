"""Formats results as CSV and JSON Lines."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from mvface.face import Face
from mvface.outputs.fields import OUTPUT_FIELDS, OutputField, ValueType, list_column_fields
from mvface.result import Result

type _Rounder = Callable[[Any, int], Any]
type _JsonMember = tuple[str, Callable[[Any], Any], _Rounder | None, int]  # key, accessor, rounder, decimals

_JSON_LINE_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
_POWERS_OF_TEN = [np.array(10.0**exponent) for exponent in range(16)]  # a Python float is converted on every use
_FORMULA_START = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]")  # spreadsheets accept the full-width forms too
_QUOTED_CHARACTER = re.compile(r'[",;\t\r\n]')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # except those that CSV can quote


class CsvFormatter:
    """Formats results as CSV, with the columns of `fields`.

    Attributes:
        header: The header line.
    """

    def __init__(self, fields: Sequence[OutputField]) -> None:
        csv_fields = list_column_fields(fields)
        self.header = ",".join(",".join(field.csv_columns) for field in csv_fields) + "\n"
        self._face_template = _RowTemplate(csv_fields, has_face=True)
        self._no_face_template = _RowTemplate(csv_fields, has_face=False)

    def format_rows(self, result: Result) -> str:
        """Return one line per face in `result`, or one line with blank face columns if it has no face."""
        rows = ""
        for face in result.faces:
            rows += self._face_template.format_row(result, face)
        return rows or self._no_face_template.format_row(result, None)


class JsonFormatter:
    """Formats results as JSON Lines, with the keys of `fields`."""

    def __init__(self, fields: Sequence[OutputField]) -> None:
        self._frame_members: list[_JsonMember] = []
        self._face_members: list[_JsonMember] = []
        for field in fields:
            if field.json_key:
                members = self._frame_members if field.is_per_frame else self._face_members
                members.append((field.json_key, field.get_value, _ROUNDERS.get(field.value_type), field.decimals))

    def format_line(self, result: Result) -> str:
        """Return `result` as one line of JSON."""
        frame_object = _build_json_object(self._frame_members, result)
        frame_object["faces"] = [_build_json_object(self._face_members, face) for face in result.faces]
        return orjson.dumps(frame_object, option=_JSON_LINE_OPTIONS).decode()


def convert_face_to_dict(face: Face) -> dict[str, Any]:
    """Return the JSON object of `face`, with every field."""
    json_object = _build_json_object(JsonFormatter(OUTPUT_FIELDS)._face_members, face)
    return orjson.loads(orjson.dumps(json_object, option=orjson.OPT_SERIALIZE_NUMPY))


class _CellFormat(NamedTuple):
    """A printf-style template for the cells of one field, and the function that returns its argument."""

    template: str
    get_argument: Callable[[Any], Any]
    is_tuple: bool = False  # whether the argument is a tuple of several


class _RowTemplate:
    """One printf-style template for a whole row, which is faster than formatting each field separately."""

    def __init__(self, fields: Sequence[OutputField], has_face: bool) -> None:
        templates = []
        self._accessors = []
        for field in fields:
            if has_face or field.is_per_frame:
                cell_format = _make_cell_format(field)
                templates.append(cell_format.template)
                self._accessors.append((cell_format.get_argument, field.is_per_frame, cell_format.is_tuple))
            else:
                templates.append(_format_blank_cells(field))
        self._template = ",".join(templates) + "\n"

    def format_row(self, result: Result, face: Face | None) -> str:
        arguments: list[Any] = []
        for get_argument, is_per_frame, is_tuple in self._accessors:
            if is_tuple:
                arguments += get_argument(result if is_per_frame else face)
            else:
                arguments.append(get_argument(result if is_per_frame else face))
        return self._template % tuple(arguments)


def _make_cell_format(field: OutputField) -> _CellFormat:
    get_value = field.get_value
    decimals, is_mapping = field.decimals, field.value_type is ValueType.MAPPING
    blank_cells = _format_blank_cells(field)
    conversion = f"%.{decimals}f" if decimals else "%d"
    template = ",".join([conversion] * len(field.csv_columns))

    def format_array(subject: Any) -> str:
        values = get_value(subject)
        if values is None:
            return blank_cells
        # A JSON list without its brackets is several times faster than formatting each element.
        text = orjson.dumps(_round_array(values.T, decimals).ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
        return text[1:-1].decode()

    def format_optional(subject: Any) -> str:
        value = get_value(subject)
        return blank_cells if value is None else template % (tuple(value.values()) if is_mapping else value)

    if field.value_type is ValueType.TEXT:
        return _CellFormat("%s", lambda subject: _format_text_cell(get_value(subject) or ""))
    if field.value_type is ValueType.ARRAY:
        return _CellFormat("%s", format_array)
    if field.is_optional:
        return _CellFormat("%s", format_optional)
    return _CellFormat(template, get_value, is_tuple=field.value_type is ValueType.TUPLE)


def _format_text_cell(name: str) -> str:
    """Return `name` as a CSV cell that stays text in a spreadsheet and in a terminal."""
    name = _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", name)
    if _FORMULA_START.match(name):
        name = f"./{name}"  # unlike the customary apostrophe, this prefix still names the same file
    return '"' + name.replace('"', '""') + '"' if _QUOTED_CHARACTER.search(name) else name


def _format_blank_cells(field: OutputField) -> str:
    return "," * (len(field.csv_columns) - 1)


def _build_json_object(members: list[_JsonMember], subject: Result | Face) -> dict[str, Any]:
    json_object = {}
    for key, get_value, round_value, decimals in members:
        value = get_value(subject)
        json_object[key] = value if round_value is None or value is None else round_value(value, decimals)
    return json_object


def _round_array(values: np.ndarray, decimals: int) -> np.ndarray:
    """Return a rounded C-contiguous float64 copy. It equals `np.round`, but works in place and so is faster."""
    scale = _POWERS_OF_TEN[decimals]
    rounded = values.astype(np.float64, order="C")
    rounded *= scale
    np.rint(rounded, rounded)
    rounded /= scale
    return rounded


_ROUNDERS: dict[ValueType, _Rounder] = {
    ValueType.FLOAT: round,
    ValueType.TUPLE: lambda values, decimals: [round(value, decimals) for value in values],
    ValueType.MAPPING: lambda mapping, decimals: {str(key): round(mapping[key], decimals) for key in mapping},
    ValueType.ARRAY: _round_array,
}
