"""The MV-CLM paper's divisions of shape space into pose regions.

A region position is (horizontal, vertical), positive toward the image's right and down, and scaled so that the front
region spans -1 to 1. The reported regions are those of the 2D diagonal division: a front rectangle and four trapezoids.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT
from mvface.utils.jit import jit_helper, jit_kernel

UP, LEFT, FRONT, RIGHT, DOWN = range(5)
REGION_NAMES = ("up", "left", "front", "right", "down")
FRONT_HALF_WIDTHS_DEG = (20, 15)  # yaw, pitch
_HYSTERESIS_MARGIN = 0.1


class Division(IntEnum):
    """A division of shape space. The values are stored in model manifests, and the comments give the paper's names."""

    SINGLE_VIEW = 0  # RFRV-CLM
    HORIZONTAL = 1  # 1D-H
    VERTICAL = 2  # 1D-V
    GRID = 3  # 2D-G
    MERGED_ROWS = 4  # 2D-GMH: the grid, with its top row and its bottom row each merged into one region
    MERGED_COLUMNS = 5  # 2D-GMV
    DIAGONAL = 6  # 2D-D

    @property
    def region_count(self) -> int:
        return (1, 3, 3, 9, 5, 5, 5)[self]


@dataclass(frozen=True)
class RegionMap:
    """The projection from mode weights to a region position.

    Attributes:
        axes: (2, modes) directions of yaw and pitch in shape space.
    """

    axes: np.ndarray

    def get_position(self, params: np.ndarray) -> tuple[float, float]:
        """Return the region position of the shape `params`."""
        return compute_region_position(self.axes, params)


@jit_kernel
def compute_region_position(axes: np.ndarray, params: np.ndarray) -> tuple[float, float]:
    """Project the mode weights in `params` onto a `RegionMap`'s `axes`."""
    horizontal = vertical = 0.0
    for mode in range(axes.shape[1]):
        horizontal += axes[0, mode] * params[SIMILARITY_PARAM_COUNT + mode]
        vertical += axes[1, mode] * params[SIMILARITY_PARAM_COUNT + mode]
    return horizontal, vertical


@jit_helper
def get_diagonal_region(horizontal: float, vertical: float) -> int:
    """Return the region in the diagonal division. FRONT includes its boundary, and LEFT and RIGHT the diagonals."""
    if abs(horizontal) <= 1 and abs(vertical) <= 1:
        return FRONT
    if abs(horizontal) >= abs(vertical):
        return LEFT if horizontal < 0 else RIGHT
    return UP if vertical < 0 else DOWN


def get_region_with_hysteresis(horizontal: float, vertical: float, previous: int | None) -> int:
    """Like `get_diagonal_region`, but keep the `previous` region until the position is a margin outside it."""
    region = get_diagonal_region(horizontal, vertical)
    if previous is None or region == previous:
        return region
    for dx in (_HYSTERESIS_MARGIN, -_HYSTERESIS_MARGIN):
        for dy in (_HYSTERESIS_MARGIN, -_HYSTERESIS_MARGIN):
            if get_diagonal_region(horizontal + dx, vertical + dy) == previous:
                return previous
    return region


@jit_helper
def get_region_index(division: int, horizontal: float, vertical: float) -> int:
    """Return the region under any `Division`. A boundary belongs to the region nearer the center."""
    column = 1 + (horizontal > 1) - (horizontal < -1)
    row = 1 + (vertical > 1) - (vertical < -1)
    merged_rows = 1 + column if row == 1 else 2 * row
    merged_columns = 1 + row if column == 1 else 2 * column
    diagonal = get_diagonal_region(horizontal, vertical)
    return (0, column, row, row + 3 * column, merged_rows, merged_columns, diagonal)[division]
