"""Unrelated photos as one source, and the test that tells a directory of them from the frames of a clip."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from mvface.errors import SourceError
from mvface.sources.base import Frame
from mvface.sources.images.decoding import read_image
from mvface.sources.images.sequence import ImageSequenceSource, open_image_directory, read_headers

_SAMPLED_PAIR_COUNT = 5
_THUMBNAIL_SIZE_PX = (16, 12)
_MAX_FRAME_DIFFERENCE = 15.0  # RMS gray levels between the thumbnails of a clip's consecutive frames


class PhotoSource(ImageSequenceSource):
    """Photos from any directories. Each is fitted independently, and labeled with its path as it was given.

    Args:
        name: The display name.
        paths: The files, in order. Those that are not images are listed in `skipped_paths`.
        rate_hz: Frame rate, or None for the default.

    Raises:
        SourceError: No path is an image.
    """

    def __init__(self, name: str, paths: Sequence[Path], rate_hz: float | None) -> None:
        headers, skipped_paths = read_headers(paths)
        if not headers:
            raise SourceError(f"cannot read {name}: none of the files is an image")
        super().__init__(Path(), headers, rate_hz)
        self.name, self.skipped_paths, self.is_independent = name, skipped_paths, True

    def read_frames_from(self, start_s: float) -> Iterator[Frame]:
        for frame in super().read_frames_from(start_s):
            yield replace(frame, file_label=frame.file.as_posix() if frame.file else None)


def open_photos_or_clip(directory: Path, rate_hz: float | None) -> ImageSequenceSource:
    """Like `open_image_directory`, but unrelated photos are independent even if they have one size."""
    source = open_image_directory(directory, rate_hz)
    source.is_independent = source.is_independent or _are_unrelated(source.paths)
    return source


def _are_unrelated(paths: Sequence[Path]) -> bool:
    """Return whether most of a sample of consecutive images differ more than the frames of a clip do."""
    pair_count = min(len(paths) - 1, _SAMPLED_PAIR_COUNT)
    votes: list[bool] = []
    for index in np.linspace(0, len(paths) - 2, pair_count).round().astype(int):
        with suppress(SourceError):  # reading the source reports it
            difference = _read_thumbnail(paths[index]) - _read_thumbnail(paths[index + 1])
            votes.append(bool(np.mean(difference**2) > _MAX_FRAME_DIFFERENCE**2))
        if 2 * max(votes.count(True), votes.count(False)) > pair_count:
            break
    return votes.count(True) > votes.count(False)


def _read_thumbnail(path: Path) -> np.ndarray:
    image = Image.fromarray(read_image(path, grayscale=True))
    return np.asarray(image.resize(_THUMBNAIL_SIZE_PX, Image.Resampling.BOX, reducing_gap=2), np.float32)
