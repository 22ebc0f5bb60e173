"""Finds positions for labels at which they are in view and overlap no other label."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from mvface.geometry.landmarks import Box

_GAP_PX = 1  # between labels, so that they stay apart when renderers round their coordinates


class Side(Enum):
    """A position relative to a face's box."""

    ABOVE = auto()
    BELOW = auto()
    RIGHT = auto()
    LEFT = auto()
    INSIDE = auto()


class LabelPlacer:
    """Allocates the space for the labels of one frame, in order of priority.

    Args:
        bounds: The visible area.
        face_boxes: The areas that a label covers only if it has no other position.
        occupied_boxes: The areas that no label may cover.
    """

    def __init__(self, bounds: Box, face_boxes: Sequence[Box], occupied_boxes: Iterable[Box]) -> None:
        self._bounds = bounds
        self._face_boxes = face_boxes
        self._occupied_boxes = list(occupied_boxes)

    def place_beside(self, anchor: Box, size_px: tuple[int, int], preferred_side: Side) -> Box | None:
        """Reserve and return a box of `size_px` (width, height) next to `anchor`, or return None if none is free."""
        if not _intersects(anchor, self._bounds):
            return None
        left, top, right, bottom = anchor
        width_px, height_px = size_px
        corners = {
            Side.ABOVE: (left, top - height_px),
            Side.BELOW: (left, bottom),
            Side.RIGHT: (right + 2 * _GAP_PX, top + 2 * _GAP_PX),
            Side.LEFT: (left - width_px - 2 * _GAP_PX, top + 2 * _GAP_PX),
            Side.INSIDE: (left, top + 2 * _GAP_PX),
        }
        boxes = [self._shift_into_view(*corner, size_px) for corner in (corners.pop(preferred_side), *corners.values())]
        return self.place_first_free(sorted(boxes, key=self._count_covered_faces))

    def place_first_free(self, candidates: Iterable[Box]) -> Box | None:
        """Reserve and return the first of `candidates` that is in view and free, or return None."""
        min_x, min_y, max_x, max_y = self._bounds
        for box in candidates:
            left, top, right, bottom = box
            if min_x <= left and min_y <= top and right <= max_x and bottom <= max_y:
                padded = (left - _GAP_PX, top - _GAP_PX, right + _GAP_PX, bottom + _GAP_PX)
                if not any(_intersects(padded, occupied) for occupied in reversed(self._occupied_boxes)):
                    self._occupied_boxes.append(box)
                    return box
        return None

    def _shift_into_view(self, left: float, top: float, size_px: tuple[int, int]) -> Box:
        min_x, min_y, max_x, max_y = self._bounds
        width_px, height_px = size_px
        left = round(max(min(left, max_x - width_px), min_x))
        top = round(max(min(top, max_y - height_px), min_y))
        return left, top, left + width_px, top + height_px

    def _count_covered_faces(self, box: Box) -> int:
        return sum(_intersects(box, face_box) for face_box in self._face_boxes)


def _intersects(box: Box, other: Box) -> bool:
    return box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]
