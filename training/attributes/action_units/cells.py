"""The positions of the gradient histograms. The model file stores them, so they can change without the engine."""

import numpy as np

from mvface.geometry.landmarks import LANDMARK_COUNT, MIRROR_INDICES

# (start landmark, end landmark, fraction) on the midline and the subject's right half. Fractions above 1 extrapolate.
_CELLS = (
    # Forehead and glabella
    *((30, 27, fraction) for fraction in (1, 1.4, 1.8, 2.2)),
    *((41, 18, 1.35), (40, 20, 1.6), (39, 21, 1.8)),
    (21, 22, 0.25),
    # Brow and upper eyelid
    *((landmark, landmark, 0) for landmark in (17, 18, 19, 20, 21)),
    *((18, 36, 0.5), (19, 37, 0.55), (20, 38, 0.55), (21, 39, 0.5)),
    # Eye, crow's feet and lower eyelid
    *((36, 36, 0), (37, 38, 0.5), (39, 39, 0), (40, 41, 0.5), (39, 36, 1.45)),
    *((36, 4, 0.15), (41, 48, 0.18), (40, 31, 0.3), (41, 48, 0.4), (36, 4, 0.4)),
    # Nose and nasolabial fold
    *((39, 27, 0.55), (28, 28, 0), (39, 31, 0.4), (39, 31, 0.7), (30, 30, 0), (31, 31, 0), (33, 33, 0)),
    *((33, 31, 2), (31, 48, 0.5), (31, 4, 0.4), (48, 2, 0.25)),
    # Lips
    *((48, 48, 0), (62, 48, 1.4), (49, 49, 0), (50, 50, 0), (51, 51, 0), (62, 66, 0.5), (60, 67, 0.5)),
    *((66, 66, 0), (57, 57, 0), (58, 58, 0), (59, 59, 0)),
    # Chin
    *((48, 5, 0.35), (59, 6, 0.35), (58, 7, 0.35), (57, 8, 0.3), (57, 8, 0.65), (59, 7, 0.7)),
)


def _compute_cell_weights() -> np.ndarray:
    identity = np.eye(LANDMARK_COUNT, dtype=np.float32)
    right = np.array([(1 - fraction) * identity[start] + fraction * identity[end] for start, end, fraction in _CELLS])
    return np.ascontiguousarray(np.r_[right, right[:, MIRROR_INDICES]])


CELL_WEIGHTS = _compute_cell_weights()  # see `ActionUnitModel.cell_weights`
