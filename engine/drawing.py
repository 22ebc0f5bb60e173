"""Draws the overlay on a caller's image."""

from collections.abc import Iterable

import numpy as np

from mvface.face import Face
from mvface.imaging.validation import validate_image
from mvface.rendering.annotator import draw_on_image
from mvface.rendering.layers import LAYER_SET
from mvface.rendering.overlay import build_primitives
from mvface.result import Result


def draw(image: np.ndarray, faces: Iterable[Face], layers: str | Iterable[str] = "default") -> np.ndarray:
    """Return a copy of an image with the overlay that videos and the GUI show.

    Args:
        image: A grayscale, BGR or BGRA uint8 array. It is not modified.
        faces: The faces that were found in `image`.
        layers: The names that `--overlay` takes, in a collection or separated by commas, such as "default,numbers".

    Returns:
        A contiguous array of the same width and height: BGRA if `image` is, and otherwise BGR.

    Raises:
        TypeError: `image` is not a uint8 array, or an item of `faces` is not a `Face`.
        ValueError: The shape of `image` is invalid, or a layer is unknown.
    """
    image = validate_image(image)
    faces = list(faces)
    for face in faces:
        if not isinstance(face, Face):
            raise TypeError(f"faces must contain only Face objects, got {type(face).__name__}")
    annotated = np.stack([image] * 3, axis=-1) if image.ndim == 2 else image
    annotated = np.array(annotated, order="C")
    layer_keys = LAYER_SET.parse_selection(layers, "layers")
    draw_on_image(annotated, build_primitives(Result(0, 0.0, image, faces, 0.0, 0.0), layer_keys))
    return annotated
