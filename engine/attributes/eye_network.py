"""One network measures each eye's state, eyelid gap, iris center and rotation, from its crop and its landmarks.

Arrays with one entry per eye hold the subject's right eye first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.face import Pose, Position
from mvface.geometry.landmarks import MIRROR_INDICES, RIGHT_BROW, RIGHT_EYE
from mvface.geometry.rotation import angles_to_axis, axis_to_angles, euler_to_axes
from mvface.imaging.eye_crops import MIRROR_SIGNS, EyeCropper, get_eye_center
from mvface.utils.jit import jit_helper, jit_kernel
from mvface.utils.onnx_session import Session, get_binding

type HeadPose = tuple[Pose, Position, float]  # the result of `PoseModel.estimate_pose`

EYE_CROPPER = EyeCropper(width_px=32, height_px=24, mm_per_px=1.25)
# Each eye's landmarks from its outer corner: two on the upper eyelid, the inner corner, two on the lower eyelid.
EYE_CONTOURS = np.array([RIGHT_EYE, MIRROR_INDICES[list(RIGHT_EYE)]])
_BROW_CENTERS = np.array([RIGHT_BROW[2], MIRROR_INDICES[RIGHT_BROW[2]]])

# The columns of the network's second input, mirrored like each eye's crop. Format 2 has only the first two: the line
# of sight in the head's axes. Lengths are in millimeters, and heights are below the midpoint of the eye's corners.
GEOMETRY_COLUMN_COUNT = 8
VIEW_X, VIEW_Y, LOG_MM_PER_PX, CONFIDENCE, WIDTH, UPPER_HEIGHT, LOWER_HEIGHT, BROW_HEIGHT = range(GEOMETRY_COLUMN_COUNT)

# The network's output columns: the logits of the three states, the eyelid gap and the iris center in millimeters in
# the axes of the crop, then the eye-in-head angles and their expected error in degrees.
OPEN, CLOSED, UNREADABLE, OUTPUT_GAP, OUTPUT_IRIS_X, OUTPUT_IRIS_Y, OUTPUT_PITCH, OUTPUT_YAW, OUTPUT_ERROR = range(9)

# The columns of a measurement. The gaze is in degrees, and the iris is in image pixels from the eye's center.
# GAZE_WEIGHT is 0 unless the eye is open, and OPEN_PROBABILITY is NaN if it is unreadable.
MEASUREMENT_COLUMN_COUNT = 7
PITCH, YAW, IRIS_X, IRIS_Y, GAZE_WEIGHT, OPEN_PROBABILITY, GAP_MM = range(MEASUREMENT_COLUMN_COUNT)

MIN_FACE_WIDTH_PX = 36  # the smallest in the training data
_MIN_ERROR_DEG = 2.0


@dataclass(frozen=True)
class EyeNetwork:
    """Runs `gaze.onnx`."""

    network: Session

    def measure_eyes(self, image: np.ndarray, fits: Sequence[Fit], head_poses: Sequence[HeadPose]) -> list[np.ndarray]:
        """Return the (eyes, columns) measurements of the non-empty `fits` in the full-resolution `image`."""
        (crops, geometry), (outputs,), run_network = get_binding(self.network, len(fits))
        for index, (fit, head_pose) in enumerate(zip(fits, head_poses, strict=True)):
            write_eye_inputs(image, fit, head_pose, crops[index], geometry[index])
        run_network()
        height_px, width_px = image.shape[:2]
        return [
            decode_eye_outputs(outputs[index], fit.params, fit.model_points, width_px, height_px, *pose, mm_per_unit)
            for index, (fit, (pose, _, mm_per_unit)) in enumerate(zip(fits, head_poses, strict=True))
        ]


def write_eye_inputs(image: np.ndarray, fit: Fit, head_pose: HeadPose, crops: np.ndarray, geometry: np.ndarray) -> None:
    """Write the network's inputs for one face to the (2, height, width) `crops` and the (2, columns) `geometry`."""
    pose, _, mm_per_unit = head_pose
    EYE_CROPPER.crop_eyes(image, fit.roi, fit.params, fit.model_points, mm_per_unit, crops)
    _write_geometry(fit.params, fit.model_points, fit.point_confidence, *pose, mm_per_unit, geometry)


@jit_helper
def _get_mean_height(points: np.ndarray, eye: int, first: int) -> float:
    return (points[EYE_CONTOURS[eye, first], 1] + points[EYE_CONTOURS[eye, first + 1], 1]) / 2


@jit_kernel
def _write_geometry(
    params: np.ndarray,
    points: np.ndarray,
    point_confidence: np.ndarray,
    pitch: float,
    yaw: float,
    roll: float,
    mm_per_unit: float,
    geometry: np.ndarray,
) -> None:
    x_axis, y_axis, _ = euler_to_axes(pitch, yaw, roll)
    for eye in range(2):
        (center_x, center_y), confidence = get_eye_center(points, eye), 0.0
        for point in range(EYE_CONTOURS.shape[1]):
            confidence += point_confidence[EYE_CONTOURS[eye, point]] / EYE_CONTOURS.shape[1]
        values = (
            MIRROR_SIGNS[eye] * x_axis[2],
            y_axis[2],
            math.log(mm_per_unit / math.hypot(params[0], params[1])),
            confidence,
            mm_per_unit * 2 * MIRROR_SIGNS[eye] * (center_x - points[EYE_CONTOURS[eye, 0], 0]),
            mm_per_unit * (_get_mean_height(points, eye, 1) - center_y),
            mm_per_unit * (_get_mean_height(points, eye, 4) - center_y),
            mm_per_unit * (points[_BROW_CENTERS[eye], 1] - center_y),
        )
        for column in range(geometry.shape[1]):
            geometry[eye, column] = values[column]


@jit_kernel
def decode_eye_outputs(
    outputs: np.ndarray,
    params: np.ndarray,
    points: np.ndarray,
    image_width_px: int,
    image_height_px: int,
    pitch: float,
    yaw: float,
    roll: float,
    mm_per_unit: float,
) -> np.ndarray:
    """Convert one face's `outputs` to measurements: decide each eye's state, and add the head's rotation."""
    measurements = np.zeros((2, MEASUREMENT_COLUMN_COUNT))
    x_axis, y_axis, z_axis = euler_to_axes(pitch, yaw, roll)
    cos, sin = params[0], params[1]
    for eye in range(2):
        output, measurement = outputs[eye], measurements[eye]
        x, y = get_eye_center(points, eye)
        x, y = cos * x - sin * y + params[2], sin * x + cos * y + params[3]
        has_pixels = 0 < x < image_width_px and 0 < y < image_height_px and math.hypot(cos, sin) >= MIN_FACE_WIDTH_PX
        readable_odds = math.exp(output[OPEN] - output[UNREADABLE]) + math.exp(output[CLOSED] - output[UNREADABLE])
        if not (has_pixels and readable_odds >= 1):
            measurement[OPEN_PROBABILITY] = math.nan
            continue
        measurement[GAP_MM] = output[OUTPUT_GAP]
        measurement[OPEN_PROBABILITY] = 1 / (1 + math.exp(output[CLOSED] - output[OPEN]))
        if measurement[OPEN_PROBABILITY] > 0.5:
            measurement[GAZE_WEIGHT] = ((1 + 1 / readable_odds) * max(output[OUTPUT_ERROR], _MIN_ERROR_DEG)) ** -2

        iris_x, iris_y = MIRROR_SIGNS[eye] * output[OUTPUT_IRIS_X], output[OUTPUT_IRIS_Y]
        measurement[IRIS_X] = (cos * iris_x - sin * iris_y) / mm_per_unit
        measurement[IRIS_Y] = (sin * iris_x + cos * iris_y) / mm_per_unit
        x, y, z = angles_to_axis(output[OUTPUT_PITCH], MIRROR_SIGNS[eye] * output[OUTPUT_YAW])
        measurement[PITCH], measurement[YAW] = axis_to_angles(
            x * x_axis[0] + y * y_axis[0] + z * z_axis[0],
            x * x_axis[1] + y * y_axis[1] + z * z_axis[1],
            x * x_axis[2] + y * y_axis[2] + z * z_axis[2],
        )
    return measurements
