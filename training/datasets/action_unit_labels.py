"""The layout of CK+'s `action_units` label array."""

from collections.abc import Sequence

import numpy as np

CKPLUS_UNITS = (1, 2, 4, 5, 6, 7, 9, 12, 15, 17, 20, 23, 24, 25, 26, 27)  # the columns
UNKNOWN = -1  # the label of a frame that was not coded


def select_ckplus_units(labels: np.ndarray, units: Sequence[int]) -> np.ndarray:
    """Return the columns of the (..., 16) `labels` for the action unit numbers `units`."""
    return labels[..., [CKPLUS_UNITS.index(unit) for unit in units]]
