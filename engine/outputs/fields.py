"""The table of output fields, from which the CSV header, the CSV rows and the JSON objects are generated.

To add an output, append one entry to `OUTPUT_FIELDS`.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from operator import attrgetter
from typing import Any

from mvface.face import ACTION_UNITS, ACTIVE_PROBABILITY, Face, Gaze
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.rotation import Vector3, compute_gaze_vector, compute_openface_angles_rad
from mvface.outputs.field_groups import FieldGroup
from mvface.result import Result


class ValueType(Enum):
    """The type that a field's accessor returns."""

    INTEGER = auto()
    FLOAT = auto()
    TUPLE = auto()  # a few floats, one per CSV column
    MAPPING = auto()  # a dict of floats: an object in JSON, and one value per column in CSV
    ARRAY = auto()  # a NumPy array of floats: nested lists in JSON, and column-major order in CSV
    TEXT = auto()  # a name


_INTEGER, _FLOAT, _TUPLE, _MAPPING, _ARRAY, _TEXT = ValueType  # short names for the table, in order of definition
_POSE, _LANDMARKS, _EYES, _MOUTH, _GAZE, _ACTION_UNITS, _LANDMARKS_3D = FieldGroup


@dataclass(frozen=True)
class OutputField:
    """One value in the CSV and JSON outputs.

    Attributes:
        get_value: Accessor. It takes a `Face`, or the `Result` if `is_per_frame`.
        value_type: The type that `get_value` returns.
        json_key: Object key. None to omit the field from JSON.
        csv_columns: Column names. Empty to omit the field from CSV.
        decimals: Number of decimal places to keep.
        group: The group that selects the field, or None if it is always written.
        column_type: The NumPy type of the columns in Parquet and pandas, unless the value is text.
        is_per_frame: Whether the value belongs to the frame, and so is also written when there is no face.
        is_optional: Whether the value can be None, which is blank in CSV and null in JSON.
        is_leading: Whether its CSV columns precede those of the other fields.
    """

    get_value: Callable[[Any], Any]
    value_type: ValueType
    json_key: str | None
    csv_columns: tuple[str, ...]
    decimals: int = 0
    group: FieldGroup | None = None
    _: KW_ONLY
    column_type: str = "float32"
    is_per_frame: bool = False
    is_optional: bool = False
    is_leading: bool = False


def select_fields(
    groups: Collection[FieldGroup], has_file: bool = False, extra_fields: Iterable[OutputField] = ()
) -> list[OutputField]:
    """Return the fields of `groups` and those that are always written, then `extra_fields` and any file name."""
    fields = [field for field in OUTPUT_FIELDS if field.group is None or field.group in groups]
    return [*fields, *extra_fields, *([_FILE_FIELD] if has_file else ())]


def list_column_fields(fields: Iterable[OutputField]) -> list[OutputField]:
    """Return those of `fields` that have CSV columns, in the order of the columns."""
    return sorted((field for field in fields if field.csv_columns), key=lambda field: not field.is_leading)


def _make_scalar_field(
    name: str, get_value: Callable[[Any], Any], decimals: int = 0, group: FieldGroup | None = None, **options: Any
) -> OutputField:
    """Return a field whose CSV column and JSON key are `name`. Without `decimals`, it is an integer."""
    options.setdefault("column_type", "float32" if decimals else "int32")
    return OutputField(get_value, _FLOAT if decimals else _INTEGER, name, (name,), decimals, group, **options)


def _make_eye_fields(side: str, openface_index: int) -> tuple[OutputField, ...]:
    """Return the fields of the subject's eye on `side`, which OpenFace numbers `openface_index`."""
    get_gaze, get_iris = attrgetter(f"{side}_eye.gaze"), attrgetter(f"{side}_eye.iris_center")

    def get_gaze_vector(face: Face) -> Vector3 | None:
        gaze: Gaze | None = get_gaze(face)
        return gaze and compute_gaze_vector(*gaze, face.position_mm)

    gaze_columns = _name_columns(f"gaze_{openface_index}_", "xyz")
    return (
        _make_scalar_field(f"{side}_eye_openness", attrgetter(f"{side}_eye.openness"), 3, _EYES, is_optional=True),
        _make_optional_field(get_iris, _TUPLE, f"{side}_iris_center", _name_columns(f"{side}_iris_", "xy"), 2, _EYES),
        _make_optional_field(get_gaze_vector, _TUPLE, f"{side}_gaze_vector", gaze_columns, 4, _GAZE),
    )


def _name_columns(prefix: str, axes: str) -> tuple[str, ...]:
    return tuple(prefix + axis for axis in axes)


def _name_landmark_columns(axes: str) -> tuple[str, ...]:
    return tuple(f"{axis}_{index}" for axis in axes for index in range(LANDMARK_COUNT))


def _compute_rotation_rad(face: Face) -> Vector3:
    return compute_openface_angles_rad(face.pose, face.position_mm)


def _compute_gaze_angles_rad(face: Face) -> tuple[float, float] | None:
    if face.gaze is None:
        return None
    x, y, z = compute_gaze_vector(*face.gaze, face.position_mm)
    return math.atan2(x, -z), math.atan2(y, -z)


def _get_active_action_units(face: Face) -> tuple[bool, ...] | None:
    if face.action_units is None:
        return None
    return tuple([probability >= ACTIVE_PROBABILITY for probability in face.action_units.values()])


def _get_file_name(result: Result) -> str:
    """Return the name of the frame's file. A byte that is not UTF-8 becomes an escape sequence, such as \\xff."""
    name = result.file_label or (result.file.name if result.file else "")
    return name.encode(errors=sys.getfilesystemencodeerrors()).decode(errors="backslashreplace")


_make_leading_field = partial(OutputField, is_leading=True)
_make_optional_field = partial(OutputField, is_optional=True)
_PROBABILITY_COLUMNS, _ACTIVE_COLUMNS = (tuple(f"AU{number:02}_{kind}" for number in ACTION_UNITS) for kind in "pc")

# JSON keys follow this order. So do CSV columns, except that the leading fields come first. Programs may read columns
# by position, so a new field goes last.
OUTPUT_FIELDS = (
    _make_scalar_field("frame", lambda result: result.index + 1, is_per_frame=True, is_leading=True),
    _make_scalar_field("face_id", attrgetter("id"), is_leading=True),
    _make_scalar_field("timestamp", attrgetter("time_s"), 6, column_type="float64", is_per_frame=True, is_leading=True),
    _make_scalar_field("confidence", attrgetter("confidence"), 3, is_leading=True),
    _make_leading_field(
        lambda result: bool(result.faces), _INTEGER, None, ("success",), column_type="int8", is_per_frame=True
    ),
    _make_scalar_field("region", attrgetter("region"), 0, _POSE),
    *(_make_scalar_field(name, attrgetter(f"pose.{name}"), 2, _POSE) for name in ("pitch", "yaw", "roll")),
    _make_leading_field(attrgetter("position_mm"), _TUPLE, "position_mm", _name_columns("pose_T", "xyz"), 1, _POSE),
    _make_leading_field(_compute_rotation_rad, _TUPLE, None, _name_columns("pose_R", "xyz"), 4, _POSE),
    _make_scalar_field("eye_openness", attrgetter("eye_openness"), 3, _EYES, is_optional=True),
    _make_scalar_field("mouth_opening", attrgetter("mouth_opening"), 3, _MOUTH),
    _make_leading_field(attrgetter("landmarks"), _ARRAY, "landmarks", _name_landmark_columns("xy"), 2, _LANDMARKS),
    OutputField(attrgetter("point_confidence"), _ARRAY, "point_confidence", (), 3, _LANDMARKS),
    _make_scalar_field("gaze_pitch", lambda face: face.gaze and face.gaze.pitch, 2, _GAZE, is_optional=True),
    _make_scalar_field("gaze_yaw", lambda face: face.gaze and face.gaze.yaw, 2, _GAZE, is_optional=True),
    _make_optional_field(_compute_gaze_angles_rad, _TUPLE, None, _name_columns("gaze_angle_", "xy"), 4, _GAZE),
    *_make_eye_fields("right", openface_index=0),
    *_make_eye_fields("left", openface_index=1),
    _make_optional_field(attrgetter("action_units"), _MAPPING, "action_units", _PROBABILITY_COLUMNS, 3, _ACTION_UNITS),
    _make_optional_field(_get_active_action_units, _TUPLE, None, _ACTIVE_COLUMNS, 0, _ACTION_UNITS, column_type="int8"),
    _make_optional_field(
        attrgetter("landmarks_3d"), _ARRAY, "landmarks_3d", _name_landmark_columns("XYZ"), 1, _LANDMARKS_3D
    ),
)
_FILE_FIELD = OutputField(_get_file_name, _TEXT, "file", ("file",), is_per_frame=True)
