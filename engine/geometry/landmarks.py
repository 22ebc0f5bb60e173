"""The iBUG 68-landmark layout, and bounding boxes.

LEFT and RIGHT in a landmark group's name are the subject's: the right eye is on the left of an upright image.
"""

import math

import numpy as np

type Box = tuple[float, float, float, float]  # x0, y0, x1, y1

LANDMARK_COUNT = 68

JAW = tuple(range(17))
RIGHT_BROW = tuple(range(17, 22))
LEFT_BROW = tuple(range(22, 27))
NOSE_BRIDGE = tuple(range(27, 31))
NOSE_BASE = tuple(range(31, 36))
RIGHT_EYE = tuple(range(36, 42))
LEFT_EYE = tuple(range(42, 48))
OUTER_LIPS = tuple(range(48, 60))
INNER_LIPS = tuple(range(60, 68))

# Lists, because NumPy reads a tuple as one multidimensional index.
BROWS = [*RIGHT_BROW, *LEFT_BROW]
EYES = [*RIGHT_EYE, *LEFT_EYE]
LIPS = [*OUTER_LIPS, *INNER_LIPS]
OUTER_EYE_CORNERS = [36, 45]
INNER_EYE_CORNERS = [39, 42]
UPPER_EYELIDS = [37, 38, 43, 44]
LOWER_EYELIDS = [41, 40, 47, 46]  # each meets the UPPER_EYELIDS entry of the same index when the eye closes
UPPER_INNER_LIPS = [61, 62, 63]
LOWER_INNER_LIPS = [67, 66, 65]  # each meets the UPPER_INNER_LIPS entry of the same index when the mouth closes
MOUTH_CORNERS = [48, 54]

CHIN = 8
NASION = 27  # the top of the nose bridge
NOSE_TIP = 30
UPPER_INNER_LIP, LOWER_INNER_LIP = 62, 66

# Polylines for drawing. A closed contour repeats its first landmark.
CONTOURS = (
    JAW,
    RIGHT_BROW,
    LEFT_BROW,
    NOSE_BRIDGE,
    NOSE_BASE,
    *((*contour, contour[0]) for contour in (RIGHT_EYE, LEFT_EYE, OUTER_LIPS, INNER_LIPS)),
)

# MIRROR_INDICES[i] is the landmark that becomes landmark i in a horizontally flipped image.
MIRROR_INDICES = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip

_DUPLICATE_DISTANCE_RATIO = 0.4  # of the larger box's size


def mirror_points(points: np.ndarray, width_px: int = 1) -> np.ndarray:
    """Return the landmarks after a horizontal flip of an image `width_px` wide. The default flips about x = 0."""
    mirrored = points[MIRROR_INDICES]
    mirrored[:, 0] = width_px - 1 - mirrored[:, 0]
    return mirrored


def compute_bounding_box(points: np.ndarray) -> Box:
    """Return the axis-aligned box of `points`, an (n, 2) or (n, 3) array."""
    (x0, x1), (y0, y1) = np.sort(points[:, :2].T)[:, :: len(points) - 1].tolist()  # faster than min and max
    return x0, y0, x1, y1


def get_center_and_size(box: Box) -> tuple[float, float, float]:
    """Return the center's x and y, and the longer side, which is nearly invariant to head rotation."""
    x0, y0, x1, y1 = box
    return (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0)


def are_duplicate_boxes(first: Box, second: Box) -> bool:
    """Return whether two boxes' centers are close enough for them to contain the same face."""
    (x1, y1, size1), (x2, y2, size2) = get_center_and_size(first), get_center_and_size(second)
    return math.hypot(x1 - x2, y1 - y2) < _DUPLICATE_DISTANCE_RATIO * max(size1, size2)
