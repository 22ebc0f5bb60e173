"""The table of evaluation protocols.

This module imports no heavy library, so that `mvface --help` can list the names without loading the engine.
"""

from enum import StrEnum
from typing import Self


class Measure(StrEnum):
    """The evaluation protocols, in the order in which they run by default.

    A member's value is its `--measure` argument and its key in figures.json.

    Attributes:
        module_name: The module in `mvface.training.evaluation.protocols` that defines its `PROTOCOL`.
    """

    module_name: str

    def __new__(cls, value: str, module_name: str) -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.module_name = module_name
        return member

    STILLS = "stills", "images"
    CLIPS = "clips", "videos"
    ANGLES = "angles", "yaw_bands"
    FINDING = "finding", "detection"
    OCCLUSION = "occlusion", "occlusion"
    INFRARED = "infrared", "infrared"
    ROLL = "roll", "roll"
    MOUTH = "mouth", "mouth"
    MOTION = "motion", "synthetic_motion"
    EYELIDS = "eyelids", "eyelids"
    BLINKS = "blinks", "blink_events"
    CLOSURES = "closures", "closures"
    LIDS = "lids", "lids"
    PROFILE_EYES = "profile-eyes", "profile_eyes"
    YAWNS = "yawns", "yawn_events"
    DRIVER_EVENTS = "driver-events", "driver_events"
    CONFIDENCE = "confidence", "point_confidence"
    POSE = "pose", "head_pose"
    GAZE = "gaze", "gaze"
    IRIS = "iris", "iris"
    LANDMARKS_3D = "3d", "landmarks_3d"
    ACTION_UNITS = "action-units", "action_units"
    SPEED = "speed", "latency"
    SEARCH = "search", "clm_search"
