import json
import math
from dataclasses import replace

import numpy as np
import pytest

from mvface.face import ACTION_UNITS, Eye, Face, Gaze, Pose, Position
from mvface.outputs.field_groups import DEFAULT_FIELD_GROUPS, FieldGroup
from mvface.outputs.fields import select_fields
from mvface.outputs.tables.serialization import CsvFormatter, JsonFormatter
from mvface.result import Result

FORMAT_1_HEADER = (
    "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,x_0,x_1,x_2,x_3,x_4,x_5,"
    "x_6,x_7,x_8,x_9,x_10,x_11,x_12,x_13,x_14,x_15,x_16,x_17,x_18,x_19,x_20,x_21,x_22,x_23,x_24,x_25,x_26,x_27,"
    "x_28,x_29,x_30,x_31,x_32,x_33,x_34,x_35,x_36,x_37,x_38,x_39,x_40,x_41,x_42,x_43,x_44,x_45,x_46,x_47,x_48,x_49,"
    "x_50,x_51,x_52,x_53,x_54,x_55,x_56,x_57,x_58,x_59,x_60,x_61,x_62,x_63,x_64,x_65,x_66,x_67,y_0,y_1,y_2,y_3,y_4,"
    "y_5,y_6,y_7,y_8,y_9,y_10,y_11,y_12,y_13,y_14,y_15,y_16,y_17,y_18,y_19,y_20,y_21,y_22,y_23,y_24,y_25,y_26,y_27,"
    "y_28,y_29,y_30,y_31,y_32,y_33,y_34,y_35,y_36,y_37,y_38,y_39,y_40,y_41,y_42,y_43,y_44,y_45,y_46,y_47,y_48,y_49,"
    "y_50,y_51,y_52,y_53,y_54,y_55,y_56,y_57,y_58,y_59,y_60,y_61,y_62,y_63,y_64,y_65,y_66,y_67,region,pitch,yaw,"
    "roll,eye_openness,mouth_opening"
)
LANDMARKS = np.float32([(index + 0.126, 200.5 - index) for index in range(68)])
FACE = Face(
    id=3,
    confidence=0.98765,
    region=2,
    region_position=(0.0, 0.0),
    landmarks=LANDMARKS,
    raw_landmarks=LANDMARKS,
    point_confidence=np.full(68, 0.12345, np.float32),
    pose=Pose(10.0, -20.126, 30.0),
    position_mm=Position(1.26, -2.0, 600.0),
    raw_pose=Pose(0.0, 0.0, 0.0),
    raw_position_mm=Position(0.0, 0.0, 1.0),
    eye_openness=0.5,
    mouth_opening=0.0456,
)
FULL_FACE = replace(
    FACE,
    gaze=Gaze(10.0, 20.0),
    right_eye=Eye(0.9, (10.126, 20.0), Gaze(0.0, 90.0)),
    left_eye=Eye(0.1),
    landmarks_3d=np.arange(204, dtype=np.float32).reshape(68, 3),
    action_units=dict.fromkeys(ACTION_UNITS, 0.4999) | {12: 0.5, 27: 0.98765},
)
DEFAULT_FIELDS = select_fields(DEFAULT_FIELD_GROUPS)
ADDED_COLUMN_COUNT = 46


def format_cells(face, groups=frozenset(FieldGroup)):
    formatter = CsvFormatter(select_fields(groups))
    return dict(
        zip(formatter.header[:-1].split(","), formatter.format_rows(make_result(face))[:-1].split(","), strict=True)
    )


def make_result(*faces):
    return Result(4, 1 / 3, np.zeros((2, 2, 3), np.uint8), list(faces), 0.0, 0.0)


def test_csv_header_is_stable():
    assert CsvFormatter(DEFAULT_FIELDS).header.startswith(FORMAT_1_HEADER + ",gaze_pitch,")


def test_csv_has_one_row_per_face():
    x_cells = ",".join(f"{index}.13" for index in range(68))
    y_cells = ",".join(f"{200 - index}.5" for index in range(68))
    prefix = f"5,3,0.333333,0.988,1,1.3,-2.0,600.0,-0.1711,-0.3492,0.5240,{x_cells},{y_cells},2,10.00,-20.13,30.00"
    rows = CsvFormatter(DEFAULT_FIELDS).format_rows(make_result(FACE, replace(FACE, eye_openness=None)))
    suffix = "0.046" + "," * ADDED_COLUMN_COUNT
    assert rows == f"{prefix},0.500,{suffix}\n{prefix},,{suffix}\n"


def test_csv_row_without_a_face_has_blank_face_columns():
    assert (
        CsvFormatter(DEFAULT_FIELDS).format_rows(make_result())
        == "5,,0.333333,,0" + "," * (148 + ADDED_COLUMN_COUNT) + "\n"
    )


def test_json_keys_order_and_precision_are_stable():
    expected_face = {
        "face_id": 3,
        "confidence": 0.988,
        "region": 2,
        "pitch": 10.0,
        "yaw": -20.13,
        "roll": 30.0,
        "position_mm": [1.3, -2.0, 600.0],
        "eye_openness": 0.5,
        "mouth_opening": 0.046,
        "landmarks": [[float(f"{index}.13"), 200.5 - index] for index in range(68)],
        "point_confidence": [0.123] * 68,
        "gaze_pitch": None,
        "gaze_yaw": None,
        **{
            f"{side}_{key}": None
            for side in ("right", "left")
            for key in ("eye_openness", "iris_center", "gaze_vector")
        },
        "action_units": None,
    }
    expected = {"frame": 5, "timestamp": 0.333333, "faces": [expected_face, expected_face | {"eye_openness": None}]}
    line = JsonFormatter(DEFAULT_FIELDS).format_line(make_result(FACE, replace(FACE, eye_openness=None)))
    assert line == json.dumps(expected, separators=(",", ":")) + "\n"
    assert JsonFormatter(DEFAULT_FIELDS).format_line(make_result()) == '{"frame":5,"timestamp":0.333333,"faces":[]}\n'


def test_csv_has_each_eye_action_units_and_3d_landmarks():
    expected = {"gaze_pitch": "10.00", "gaze_yaw": "20.00", "right_eye_openness": "0.900", "left_eye_openness": "0.100"}
    expected |= {
        "right_iris_x": "10.13",
        "right_iris_y": "20.00",
        "left_iris_x": "",
        "gaze_0_x": "-1.0000",
        "gaze_1_x": "",
    }
    expected |= {"AU01_p": "0.500", "AU01_c": "0", "AU12_c": "1", "AU27_p": "0.988", "AU27_c": "1"}
    expected |= {"X_0": "0.0", "X_1": "3.0", "Y_0": "1.0", "Z_67": "203.0"}
    assert expected.items() <= format_cells(FULL_FACE).items()


def test_json_has_each_eye_action_units_and_3d_landmarks():
    (face,) = json.loads(JsonFormatter(select_fields(set(FieldGroup))).format_line(make_result(FULL_FACE)))["faces"]
    assert (face["gaze_yaw"], face["right_iris_center"], face["left_iris_center"]) == (20, [10.13, 20], None)
    assert face["action_units"]["27"] == 0.988 and face["landmarks_3d"][1] == [3, 4, 5]


@pytest.mark.parametrize(
    ("gaze", "position_mm", "expected_deg"),
    [
        (Gaze(0, 0), (0, 0, 600), (0, 0)),
        (Gaze(0, 20), (0, 0, 600), (-20, 0)),
        (Gaze(20, 0), (0, 0, 600), (0, -20)),
        (Gaze(0, 0), (600, 0, 600), (-45, 0)),  # into the lens, from the image's right
        (Gaze(0, -45), (600, 0, 600), (0, 0)),
    ],
)
def test_openface_gaze_angles_are_relative_to_the_optical_axis(gaze, position_mm, expected_deg):
    cells = format_cells(replace(FACE, gaze=gaze, position_mm=Position(*position_mm)))
    angles_deg = [math.degrees(float(cells[f"gaze_angle_{axis}"])) for axis in "xy"]
    assert angles_deg == pytest.approx(expected_deg, abs=0.01)


def test_groups_partition_the_optional_columns():
    required = list(format_cells(FULL_FACE, set()))
    assert required == ["frame", "face_id", "timestamp", "confidence", "success"]
    grouped = [name for group in FieldGroup for name in format_cells(FULL_FACE, {group}) if name not in required]
    assert sorted(required + grouped) == sorted(format_cells(FULL_FACE))
    assert len(format_cells(FULL_FACE)) - len(format_cells(FULL_FACE, DEFAULT_FIELD_GROUPS)) == 204
