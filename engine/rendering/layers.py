"""The layers of the face overlay. This module has no heavy imports, because `--help` reads it.

`LAYERS` drives `--overlay`, the GUI's checkboxes and its stored settings. `shapes` and `labels` draw the layers.
"""

from typing import NamedTuple

from mvface.utils.name_set import NameSet


class Layer(NamedTuple):
    """One part of the face overlay that can be switched on and off.

    Attributes:
        key: The name that users type. It is also stored in their settings files, so it must never change.
        label: The text of the layer's checkbox.
        tooltip: A description for users.
        is_default: Whether the layer is enabled by default.
    """

    key: str
    label: str
    tooltip: str
    is_default: bool


LAYERS = (
    Layer("contours", "Contours", "Lines through the landmarks", True),
    Layer("points", "Points", "The 68 landmarks. Red rings mark hidden or uncertain points", True),
    Layer("box", "Box", "A bounding box around each face", True),
    Layer("axes", "Axes", "Head pose: blue points forward, green up and red sideways", True),
    Layer("irises", "Irises", "A ring around each visible iris", True),
    Layer("gaze", "Gaze", "A ray from each iris. It vanishes when the person looks into the lens", True),
    Layer("action-units", "Action units", "The names of the active action units", False),
    Layer("numbers", "Point numbers", "Each landmark's index, as in the CSV file", False),
    Layer("signals", "Measurements", "Head angles, eye openness and mouth opening", True),
    Layer("label", "Label", "The face ID, and the index and name of its pose region", True),
    Layer("person-colors", "Color by person", "Color contours, box and label by face ID instead of pose region", False),
)
LAYER_KEYS = tuple(layer.key for layer in LAYERS)
DEFAULT_LAYERS = frozenset(layer.key for layer in LAYERS if layer.is_default)
LAYER_SET = NameSet(LAYER_KEYS, DEFAULT_LAYERS)
