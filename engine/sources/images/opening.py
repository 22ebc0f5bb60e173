"""Opens an image file, a directory or a list of photos as the matching kind of source."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from mvface.errors import SourceError
from mvface.sources.base import Source
from mvface.sources.images.animation import AnimationSource
from mvface.sources.images.decoding import ImageHeader, read_header, read_image
from mvface.sources.images.sequence import ImageSequenceSource
from mvface.sources.paths import is_image_file

_UNREADABLE_HEADER = ImageHeader((0,), frozenset())  # it keeps its index, and decoding reports the cause
_SAMPLED_PAIR_COUNT = 5
_THUMBNAIL_SIZE_PX = (16, 12)
_MAX_FRAME_DIFFERENCE = 15.0  # RMS gray levels between the thumbnails of a clip's consecutive frames


def open_image_file(path: Path, rate_hz: float | None) -> Source:
    """Open a still image, a multi-page image or an animation."""
    header = read_header(path)
    if header.is_animation:
        return AnimationSource(path, header, rate_hz)
    return ImageSequenceSource(str(path), {path: header}, rate_hz, labels_files=False)


def open_image_list(name: str, paths: Sequence[Path], rate_hz: float | None, *, are_photos: bool) -> Source:
    """Open the images among `paths`. They are a clip, unless they `are_photos` or their content is unrelated."""
    headers = {path: _UNREADABLE_HEADER for path in paths if is_image_file(path) and not path.is_dir()}
    if not headers:
        raise SourceError(f"cannot read {name}: it contains no images")
    for path in headers:
        with suppress(SourceError):
            headers[path] = read_header(path)
    source = ImageSequenceSource(name, headers, rate_hz, labels_files=are_photos)
    source.skipped_paths = tuple(path for path in paths if path not in headers)
    source.is_independent = are_photos or source.is_independent or _are_unrelated(list(headers))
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
