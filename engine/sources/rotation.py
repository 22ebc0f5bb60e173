"""Rotates the frames of a camera that is mounted sideways or upside down."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mvface.sources.base import Frame, Source, SourceWrapper


class RotatedSource(SourceWrapper[Source]):
    """The frames of `source`, rotated clockwise by `rotation_deg`, a multiple of 90."""

    def __init__(self, source: Source, rotation_deg: int) -> None:
        super().__init__(source)
        self._quarter_turns = -rotation_deg // 90

    def read_frames(self) -> Iterator[Frame]:
        for frame in self._source.read_frames():
            if isinstance(frame.buffer, np.ndarray):
                yield replace(frame, buffer=np.ascontiguousarray(np.rot90(frame.buffer, self._quarter_turns)))
            else:
                yield replace(frame, buffer=frame.buffer.rotate_frame(self._quarter_turns))
