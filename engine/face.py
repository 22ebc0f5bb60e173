"""The per-face output of the tracker."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mvface.geometry.landmarks import Box, compute_bounding_box, get_center_and_size

ACTION_UNIT_NAMES = {  # by their numbers in the Facial Action Coding System
    1: "AU1 inner brow raiser",
    2: "AU2 outer brow raiser",
    4: "AU4 brow lowerer",
    5: "AU5 upper lid raiser",
    6: "AU6 cheek raiser",
    7: "AU7 lid tightener",
    9: "AU9 nose wrinkler",
    12: "AU12 lip corner puller",
    15: "AU15 lip corner depressor",
    17: "AU17 chin raiser",
    20: "AU20 lip stretcher",
    23: "AU23 lip tightener",
    25: "AU25 lips part",
    26: "AU26 jaw drop",
    27: "AU27 mouth stretch",
}
ACTION_UNITS = tuple(ACTION_UNIT_NAMES)
SMILE_ACTION_UNIT = 12
CLOSED_OPENNESS = 0.2  # an eye is closed up to this openness, as in PERCLOS
ACTIVE_PROBABILITY = 0.5  # an action unit counts as active from this probability


class Pose(NamedTuple):
    """Head rotation in degrees, relative to the line of sight.

    Attributes:
        pitch: Positive is up.
        yaw: Positive is toward the image's left.
        roll: Positive is clockwise in the image.
    """

    pitch: float
    yaw: float
    roll: float


class Position(NamedTuple):
    """The centroid of the 3D landmarks in camera axes, in millimeters: x right, y down, z away from the camera."""

    x: float
    y: float
    z: float


class Gaze(NamedTuple):
    """Gaze direction in degrees, relative to the line of sight: (0, 0) looks into the lens.

    Attributes:
        pitch: Positive is up.
        yaw: Positive is toward the image's left.
    """

    pitch: float
    yaw: float


class Eye(NamedTuple):
    """One eye. A field is None when it cannot be measured.

    Attributes:
        openness: From 0 to 1, relative to the person's baseline. Up to 0.2 the eye is closed, and has no other field.
        iris_center: x and y in image pixels.
        gaze: This eye's own direction.
    """

    openness: float | None = None
    iris_center: tuple[float, float] | None = None
    gaze: Gaze | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """One face in one frame.

    Attributes:
        id: Track id, from 0. It persists through crossings and short absences.
        confidence: Probability that this is a correctly aligned face.
        region: Pose region: 0 up, 1 image left, 2 front, 3 image right, 4 down.
        region_position: Rightward and downward coordinates in shape space. The front region spans -1 to 1.
        landmarks: (68, 2) float32 x and y in iBUG order. (0, 0) is the center of the top left pixel.
        raw_landmarks: `landmarks` before temporal smoothing.
        point_confidence: (68,) probability that each landmark is visible and correctly located.
        pose: Head rotation.
        raw_pose: `pose` before temporal smoothing.
        position_mm: Head position.
        raw_position_mm: `position_mm` before temporal smoothing.
        eye_openness: The more open eye's `openness`. None when neither is readable.
        mouth_opening: Gap between the inner lips, divided by the frontal distance between the outer eye corners.
        gaze: The direction of both eyes together. None unless an eye is open.
        left_eye: The subject's left eye, landmarks 42 to 47.
        right_eye: The subject's right eye, landmarks 36 to 41.
        landmarks_3d: (68, 3) float32 landmarks in camera axes, in millimeters. The jaw follows the bone.
        action_units: The probability of each FACS action unit, by its number.

    The last five are None, or have fields that are None, if the model directory lacks their component.
    """

    id: int
    confidence: float
    region: int
    region_position: tuple[float, float]
    landmarks: np.ndarray
    raw_landmarks: np.ndarray
    point_confidence: np.ndarray
    pose: Pose
    raw_pose: Pose
    position_mm: Position
    raw_position_mm: Position
    eye_openness: float | None
    mouth_opening: float
    gaze: Gaze | None = None
    left_eye: Eye = Eye()  # noqa: RUF009 - immutable
    right_eye: Eye = Eye()  # noqa: RUF009
    landmarks_3d: np.ndarray | None = None
    action_units: dict[int, float] | None = None

    @property
    def box(self) -> Box:
        """The bounding box (x0, y0, x1, y1) of `landmarks`."""
        return compute_bounding_box(self.landmarks)

    def to_dict(self) -> dict[str, Any]:
        """Return the face as in JSON Lines with `--fields all`: rounded, and made of built-in types."""
        from mvface.outputs.tables.serialization import convert_face_to_dict  # deferred: it imports this module

        return convert_face_to_dict(self)

    def __repr__(self) -> str:
        box, pose = (", ".join(f"{value:.0f}" for value in values) for values in (self.box, self.pose))
        return f"<Face id={self.id} confidence={self.confidence:.2f} box=({box}) pose=({pose})>"


def get_largest_face(faces: Iterable[Face]) -> Face | None:
    """Return the face with the largest bounding box, or None if `faces` is empty."""
    return max(faces, key=lambda face: get_center_and_size(face.box)[2], default=None)
