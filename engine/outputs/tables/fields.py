"""The table of output fields, from which the CSV header, the CSV rows and the JSON objects are generated.

To add an output, append one entry to `OUTPUT_FIELDS`.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import Any

from mvface.face import ACTION_UNITS, ACTIVE_PROBABILITY, Face, Gaze
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.rotation import Vector3, compute_gaze_vector, compute_openface_angles_rad
from mvface.outputs.tables.field_groups import FieldGroup
from mvface.result import Result


class ValueType(Enum):
    """The type that a field's accessor returns."""

    INTEGER = auto()
    FLOAT = auto()
    TUPLE = auto()  # a few floats, one per CSV column
    MAPPING = auto()  # a dict of floats: an object in JSON, and one value per column in CSV
    ARRAY = auto()  # a NumPy array of floats: nested lists in JSON, and column-major order in CSV
    TEXT = auto()  # a name


@dataclass(frozen=True)
class OutputField:
    """One value in the CSV and JSON outputs.

    Attributes:
        name: Unique identifier.
        get_value: Accessor. It takes a `Face`, or the `Result` if `is_per_frame`.
        value_type: The type that `get_value` returns.
        group: The group that selects the field, or None if it is always written.
        decimals: Number of decimal places to keep.
        csv_columns: Column names. Empty to omit the field from CSV.
        column_type: The NumPy type of those columns in Parquet and pandas, unless the value is text.
        json_key: Object key. None to omit the field from JSON.
        is_per_frame: Whether the value belongs to the frame, and so is also written when there is no face.
        is_optional: Whether the value can be None, which is blank in CSV and null in JSON.
        is_leading: Whether its CSV columns precede those of the other fields.
    """

    name: str
    get_value: Callable[[Any], Any]
    value_type: ValueType
    _: KW_ONLY
    group: FieldGroup | None = None
    decimals: int = 0
    csv_columns: tuple[str, ...] = ()
    column_type: str = "float32"
    json_key: str | None = None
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
    name: str, get_value: Callable[[Any], Any], decimals: int | None = None, **options: Any
) -> OutputField:
    """Return a field whose CSV column and JSON key are `name`. Without `decimals`, it is an integer."""
    value_type = ValueType.INTEGER if decimals is None else ValueType.FLOAT
    options.setdefault("column_type", "int32" if decimals is None else "float32")
    return OutputField(
        name, get_value, value_type, decimals=decimals or 0, csv_columns=(name,), json_key=name, **options
    )


def _make_eye_fields(side: str, openface_index: int) -> tuple[OutputField, ...]:
    """Return the fields of the subject's eye on `side`, which OpenFace numbers `openface_index`."""
    get_gaze: Callable[[Face], Gaze | None] = attrgetter(f"{side}_eye.gaze")

    def get_gaze_vector(face: Face) -> Vector3 | None:
        gaze = get_gaze(face)
        return gaze and compute_gaze_vector(*gaze, face.position_mm)

    return (
        _make_scalar_field(
            f"{side}_eye_openness", attrgetter(f"{side}_eye.openness"), 3, group=FieldGroup.EYES, is_optional=True
        ),
        OutputField(
            f"{side}_iris_center",
            attrgetter(f"{side}_eye.iris_center"),
            ValueType.TUPLE,
            group=FieldGroup.EYES,
            decimals=2,
            csv_columns=(f"{side}_iris_x", f"{side}_iris_y"),
            json_key=f"{side}_iris_center",
            is_optional=True,
        ),
        OutputField(
            f"{side}_gaze_vector",
            get_gaze_vector,
            ValueType.TUPLE,
            group=FieldGroup.GAZE,
            decimals=4,
            csv_columns=tuple(f"gaze_{openface_index}_{axis}" for axis in "xyz"),
            json_key=f"{side}_gaze_vector",
            is_optional=True,
        ),
    )


def _compute_openface_gaze_angles_rad(face: Face) -> tuple[float, float] | None:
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


# JSON keys follow this order. So do CSV columns, except that the leading fields come first. Programs may read columns
# by position, so a new field goes last.
OUTPUT_FIELDS = (
    _make_scalar_field("frame", lambda result: result.index + 1, is_per_frame=True, is_leading=True),
    _make_scalar_field("face_id", attrgetter("id"), is_leading=True),
    _make_scalar_field("timestamp", attrgetter("time_s"), 6, column_type="float64", is_per_frame=True, is_leading=True),
    _make_scalar_field("confidence", attrgetter("confidence"), decimals=3, is_leading=True),
    OutputField(
        "success",
        lambda result: 1 if result.faces else 0,
        ValueType.INTEGER,
        csv_columns=("success",),
        column_type="int8",
        is_per_frame=True,
        is_leading=True,
    ),
    _make_scalar_field("region", attrgetter("region"), group=FieldGroup.POSE),
    _make_scalar_field("pitch", attrgetter("pose.pitch"), decimals=2, group=FieldGroup.POSE),
    _make_scalar_field("yaw", attrgetter("pose.yaw"), decimals=2, group=FieldGroup.POSE),
    _make_scalar_field("roll", attrgetter("pose.roll"), decimals=2, group=FieldGroup.POSE),
    OutputField(
        "position_mm",
        attrgetter("position_mm"),
        ValueType.TUPLE,
        group=FieldGroup.POSE,
        decimals=1,
        csv_columns=("pose_Tx", "pose_Ty", "pose_Tz"),
        json_key="position_mm",
        is_leading=True,
    ),
    OutputField(
        "rotation_rad",
        lambda face: compute_openface_angles_rad(face.pose, face.position_mm),
        ValueType.TUPLE,
        group=FieldGroup.POSE,
        decimals=4,
        csv_columns=("pose_Rx", "pose_Ry", "pose_Rz"),
        is_leading=True,
    ),
    _make_scalar_field("eye_openness", attrgetter("eye_openness"), decimals=3, group=FieldGroup.EYES, is_optional=True),
    _make_scalar_field("mouth_opening", attrgetter("mouth_opening"), decimals=3, group=FieldGroup.MOUTH),
    OutputField(
        "landmarks",
        attrgetter("landmarks"),
        ValueType.ARRAY,
        group=FieldGroup.LANDMARKS,
        decimals=2,
        csv_columns=tuple(f"{axis}_{index}" for axis in "xy" for index in range(LANDMARK_COUNT)),
        json_key="landmarks",
        is_leading=True,
    ),
    OutputField(
        "point_confidence",
        attrgetter("point_confidence"),
        ValueType.ARRAY,
        group=FieldGroup.LANDMARKS,
        decimals=3,
        json_key="point_confidence",
    ),
    _make_scalar_field(
        "gaze_pitch", lambda face: face.gaze and face.gaze.pitch, 2, group=FieldGroup.GAZE, is_optional=True
    ),
    _make_scalar_field(
        "gaze_yaw", lambda face: face.gaze and face.gaze.yaw, 2, group=FieldGroup.GAZE, is_optional=True
    ),
    OutputField(
        "gaze_angles_rad",
        _compute_openface_gaze_angles_rad,
        ValueType.TUPLE,
        group=FieldGroup.GAZE,
        decimals=4,
        csv_columns=("gaze_angle_x", "gaze_angle_y"),
        is_optional=True,
    ),
    *_make_eye_fields("right", openface_index=0),
    *_make_eye_fields("left", openface_index=1),
    OutputField(
        "action_units",
        attrgetter("action_units"),
        ValueType.MAPPING,
        group=FieldGroup.ACTION_UNITS,
        decimals=3,
        csv_columns=tuple(f"AU{number:02}_p" for number in ACTION_UNITS),
        json_key="action_units",
        is_optional=True,
    ),
    OutputField(
        "active_action_units",
        _get_active_action_units,
        ValueType.TUPLE,
        group=FieldGroup.ACTION_UNITS,
        csv_columns=tuple(f"AU{number:02}_c" for number in ACTION_UNITS),
        column_type="int8",
        is_optional=True,
    ),
    OutputField(
        "landmarks_3d",
        attrgetter("landmarks_3d"),
        ValueType.ARRAY,
        group=FieldGroup.LANDMARKS_3D,
        decimals=1,
        csv_columns=tuple(f"{axis}_{index}" for axis in "XYZ" for index in range(LANDMARK_COUNT)),
        json_key="landmarks_3d",
        is_optional=True,
    ),
)

_FILE_FIELD = OutputField(
    "file", _get_file_name, ValueType.TEXT, csv_columns=("file",), json_key="file", is_per_frame=True
)
