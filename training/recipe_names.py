"""Recipe names, in a separate module so that the CLI can list them without importing the trainers."""

from enum import StrEnum


class RecipeName(StrEnum):
    """The values of `mvface train --recipe`. All but `SHIPPED` are the papers' baselines."""

    SHIPPED = "shipped"
    SMR = "smr"
    SMR_L2 = "smr-l2"
    SDM = "sdm"
    SDM_PLUS = "sdm+"
    SINGLE_VIEW = "rfrv-clm"
    HORIZONTAL = "1d-h"
    VERTICAL = "1d-v"
    GRID = "2d-g"
    MERGED_ROWS = "2d-gmh"
    MERGED_COLUMNS = "2d-gmv"
    DIAGONAL = "2d-d"
