"""Frames from still images, multi-page images, animations and image directories."""

import itertools
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from mvface.errors import SourceError
from mvface.sources.base import Frame, SeekableSource
from mvface.sources.images.decoding import DecodedImage, ImageHeader, decode_frames, read_header
from mvface.sources.paths import is_image_file, list_directory
from mvface.sources.time_range import TIME_TOLERANCE_S

_MAX_DECODER_THREADS = 4
_UNREADABLE_HEADER = ImageHeader((0,), frozenset())  # it keeps its index, and decoding reports the cause


class _SequenceFile(NamedTuple):
    path: Path
    frame_indices: tuple[int, ...]  # within the file
    start_index: int  # within the sequence


def open_image_file(path: Path, rate_hz: float | None = None) -> SeekableSource:
    """Open a still image, a multi-page image or an animation.

    Args:
        path: The image file.
        rate_hz: Frame rate of frames that have no duration, or None for the default.

    Raises:
        SourceError: The file is unreadable, corrupt or too large.
    """
    header = read_header(path)
    if header.is_animation:
        return AnimationSource(path, header, rate_hz)
    return ImageSequenceSource(path, {path: header}, rate_hz)


def open_image_directory(directory: Path, rate_hz: float | None = None) -> ImageSequenceSource:
    """Open every frame of every image in a directory as one sequence, in natural order.

    Args:
        directory: The directory of images. Its other entries are listed in the source's `skipped_paths`.
        rate_hz: Frame rate, or None for the default.

    Raises:
        SourceError: The directory is unreadable or contains no images.
    """
    headers, skipped_paths = read_headers(list_directory(directory))
    if not headers:
        raise SourceError(f"cannot read {directory}: it contains no images")
    source = ImageSequenceSource(directory, headers, rate_hz)
    source.skipped_paths = skipped_paths
    return source


def read_headers(paths: Iterable[Path]) -> tuple[dict[Path, ImageHeader], tuple[Path, ...]]:
    """Return the header of each image in `paths`, and the other paths. An unreadable image gets a placeholder."""
    headers, skipped_paths = {}, []
    for path in paths:
        if not is_image_file(path) or path.is_dir():
            skipped_paths.append(path)
            continue
        try:
            headers[path] = read_header(path)
        except SourceError:
            headers[path] = _UNREADABLE_HEADER
    return headers, tuple(skipped_paths)


class ImageSequenceSource(SeekableSource):
    """Images at a constant rate, each at its own size. Unreadable ones are skipped, and counted in `decode_error`.

    A single image, or images of different sizes, cannot be a video, so they set `is_independent`.

    Args:
        location: The directory, or the only file.
        headers: The header of each file, in order.
        rate_hz: Frame rate, or None for the default.
    """

    def __init__(self, location: Path, headers: dict[Path, ImageHeader], rate_hz: float | None) -> None:
        self.name = str(location)
        self.rate_hz = rate_hz or self.rate_hz
        self.paths = list(headers)
        self._files: list[_SequenceFile] = []
        self._frame_count = 0
        for path, header in headers.items():
            self._files.append(_SequenceFile(path, header.frame_indices, self._frame_count))
            self._frame_count += len(header.frame_indices)
        self._is_still_image = location in headers and self._frame_count == 1
        self._error_messages: dict[Path, str] = {}
        self.duration_s = None if self._is_still_image else self._frame_count / self.rate_hz
        sizes_px = {size_px for header in headers.values() for size_px in header.sizes_px}
        self.is_independent = self._frame_count == 1 or len(sizes_px) > 1

    def read_frames_from(self, start_s: float) -> Iterator[Frame]:
        files = self._list_files_from(min(int(start_s * self.rate_hz + 1e-3), self._frame_count - 1))
        thread_count = min(os.process_cpu_count() or 1, _MAX_DECODER_THREADS)  # decoding costs more than tracking
        with ThreadPoolExecutor(thread_count, "mvface decoding") as pool:
            futures = (pool.submit(_prefetch_file, file) for file in files)
            prefetched = deque(itertools.islice(futures, thread_count))
            for file in files:
                prefetched.extend(itertools.islice(futures, 1))
                yield from self._read_file(file, prefetched.popleft())

    def _list_files_from(self, start_index: int) -> list[_SequenceFile]:
        """Return the files without their frames before `start_index`."""
        first, *others = (file for file in self._files if file.start_index + len(file.frame_indices) > start_index)
        return [_SequenceFile(first.path, first.frame_indices[start_index - first.start_index :], start_index), *others]

    def _read_file(self, file: _SequenceFile, images: Future[Iterable[DecodedImage]]) -> Iterator[Frame]:
        try:
            for index, image in enumerate(images.result(), file.start_index):
                yield Frame(index, index / self.rate_hz, image.pixels, file=file.path)
        except SourceError as error:
            if self._is_still_image:
                raise
            if self._error_messages and file.path not in self._error_messages:  # `decode_error` names only the first
                logging.getLogger(__name__).warning("%s", error)
            self._error_messages[file.path] = str(error)
            self.decode_error = next(iter(self._error_messages.values()))
            if len(self._error_messages) > 1:
                self.decode_error += f" ({len(self._error_messages)} unreadable images in total)"


def _prefetch_file(file: _SequenceFile) -> Iterable[DecodedImage]:
    """Decode a single frame now. Several frames are decoded on demand, because they may not fit in memory."""
    images = decode_frames(file.path, file.frame_indices)
    return list(images) if len(file.frame_indices) == 1 else images


class AnimationSource(SeekableSource):
    """An animated WebP, PNG or AVIF image, with its own frame times.

    Only decoding reveals those, so `rate_hz` and `duration_s` are estimated from the frames read so far.

    Args:
        path: The image file.
        header: Its header.
        rate_hz: Frame rate of frames that have no duration, or None for the default.

    Raises:
        SourceError: The first frame cannot be decoded.
    """

    def __init__(self, path: Path, header: ImageHeader, rate_hz: float | None) -> None:
        self.name = str(path)
        self._path = path
        self._frame_indices = header.frame_indices
        self._default_duration_s = 1 / (rate_hz or self.rate_hz)
        self._timed_frame_count = 0
        (first_image,) = decode_frames(path, header.frame_indices[:1])
        self._update_timing(1, first_image.duration_s or self._default_duration_s)

    def read_frames_from(self, start_s: float) -> Iterator[Frame]:
        # Each frame is composited onto its predecessor, so decoding always starts at the first.
        time_s = end_s = 0.0
        try:
            for index, image in enumerate(decode_frames(self._path, self._frame_indices)):
                time_s = image.start_s if image.start_s > time_s else end_s  # summing rounded durations would drift
                end_s = time_s + (image.duration_s or self._default_duration_s)
                self._update_timing(index + 1, end_s)
                if end_s > start_s + TIME_TOLERANCE_S or index == len(self._frame_indices) - 1:
                    yield Frame(index, time_s, image.pixels, file=self._path)
        except SourceError:
            self.decode_error = f"{self.name} is corrupt after {time_s:.2f} s"

    def _update_timing(self, frame_count: int, end_s: float) -> None:
        if frame_count > self._timed_frame_count:
            self._timed_frame_count = frame_count
            self.rate_hz = frame_count / end_s
            self.duration_s = len(self._frame_indices) / self.rate_hz
