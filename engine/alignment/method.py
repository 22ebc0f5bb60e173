"""The frame-to-frame tracking methods. A separate module, so that the CLI can list them without importing numba."""

from enum import StrEnum


class Method(StrEnum):
    HYBRID = "hybrid"  # the MV-CLM, then the cascade's fine stages
    CLM = "clm"  # only the MV-CLM moves the landmarks
    SMR = "smr"  # only the cascade; the forests are not used
