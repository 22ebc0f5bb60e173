"""The groups of output fields that users can select. This module has no heavy imports, because `--help` reads it."""

from enum import StrEnum

from mvface.utils.name_set import NameSet


class FieldGroup(StrEnum):
    """A set of CSV columns and JSON keys. The values are user-facing names."""

    POSE = "pose"
    LANDMARKS = "landmarks"
    EYES = "eyes"
    MOUTH = "mouth"
    GAZE = "gaze"
    ACTION_UNITS = "action-units"
    LANDMARKS_3D = "3d"


DEFAULT_FIELD_GROUPS = frozenset(FieldGroup) - {FieldGroup.LANDMARKS_3D}
FIELD_GROUP_SET = NameSet(FieldGroup, DEFAULT_FIELD_GROUPS)
