"""Frames from a list of image files, each of which may have several pages."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from mvface.errors import SourceError
from mvface.sources.base import Frame, SeekableSource
from mvface.sources.images.decoding import DecodedImage, ImageHeader, decode_frames

_MAX_DECODER_THREADS = 4


class ImageSequenceSource(SeekableSource):
    """The images in `headers` at a constant rate, each at its own size. Unreadable ones are counted in `decode_error`.

    A single image, or images of different sizes, cannot be a video, so they set `is_independent`. With `labels_files`,
    each frame is labeled with its path as it was given.
    """

    def __init__(self, name: str, headers: dict[Path, ImageHeader], rate_hz: float | None, labels_files: bool) -> None:
        self.name, self.rate_hz, self._labels_files = name, rate_hz or self.rate_hz, labels_files
        self._pages = [(path, page) for path, header in headers.items() for page in header.frame_indices]
        self._is_still_image = not labels_files and Path(name) in headers and len(self._pages) == 1
        self._error_messages: dict[Path, str] = {}
        self.duration_s = None if self._is_still_image else len(self._pages) / self.rate_hz
        sizes_px = {size_px for header in headers.values() for size_px in header.sizes_px}
        self.is_independent = len(self._pages) == 1 or len(sizes_px) > 1

    def read_frames_from(self, start_s: float, *, is_exact: bool = True) -> Iterator[Frame]:
        start_index = min(int(start_s * self.rate_hz + 1e-3), len(self._pages) - 1)
        groups = itertools.groupby(self._pages[start_index:], lambda page: page[0])
        files = {path: tuple(page for _, page in group) for path, group in groups}
        thread_count = min(os.process_cpu_count() or 1, _MAX_DECODER_THREADS)  # decoding costs more than tracking
        with ThreadPoolExecutor(thread_count, "mvface decoding") as pool:
            decoded_files = pool.map(_prefetch_file, files, files.values(), buffersize=thread_count)
            for path, images in zip(files, decoded_files, strict=True):
                yield from self._read_file(path, images, start_index)
                start_index += len(files[path])

    def _read_file(self, path: Path, images: Iterable[DecodedImage], start_index: int) -> Iterator[Frame]:
        label = path.as_posix() if self._labels_files else None
        try:
            for index, image in enumerate(images, start_index):
                yield Frame(index, index / self.rate_hz, image.pixels, file=path, file_label=label)
        except SourceError as error:
            if self._is_still_image:
                raise
            if self._error_messages and path not in self._error_messages:  # `decode_error` names only the first
                logging.getLogger(__name__).warning("%s", error)
            self._error_messages[path] = str(error)
            self.decode_error = next(iter(self._error_messages.values()))
            if len(self._error_messages) > 1:
                self.decode_error += f" ({len(self._error_messages)} unreadable images in total)"


def _prefetch_file(path: Path, pages: tuple[int, ...]) -> Iterable[DecodedImage]:
    """Decode a single page now. Several may not fit in memory, so they are decoded on demand, as is a corrupt one."""
    if len(pages) == 1:
        with suppress(SourceError):
            return list(decode_frames(path, pages))
    return decode_frames(path, pages)
