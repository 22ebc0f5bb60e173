"""Runs the detector's network on one pyramid level: all of it, or only the area that changed since the last scan."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba import types

from mvface.utils.jit import jit_with_signature
from mvface.utils.onnx_session import Session

BLOCK_PX = 4  # the input packs each block of this side into channels (space-to-depth)
CELL_PX = 8  # the output stride: cell (row, column) is centered on pixel (8 * column, 8 * row)

_RECEPTIVE_RADIUS_CELLS = 4
_MAX_BAND_CELL_COUNT = 8192  # large levels are scanned in horizontal bands, which bounds memory
_MAX_THREAD_COUNT = 4
_MIN_CELL_CHANGE = 5  # the mean absolute change of a cell's input values; sensor noise in a lit room stays below it
_CHANGE_STRIDE_PX = 2
# On a log scale, dim faces have the same contrast as bright ones.
_LOG_LOOKUP_TABLE = np.rint(90 * np.log(np.arange(256) / 16 + 1)).astype(np.uint8)
_STRIDED_PLANE = types.Array(types.uint8, 2, "A", readonly=True)


def preprocess_image(gray: np.ndarray) -> np.ndarray:
    """Return the network's (rows, columns, 16) input. Integer convolutions are much faster with many channels."""
    return _get_preprocess_kernel()(gray)


def compute_score_map(network: Session, gray: np.ndarray, uses_threads: bool = False) -> np.ndarray:
    """Return the (channels, rows, columns) map of score logit, x and y offsets, log size and, if present, roll.

    If `uses_threads`, the bands of a large `gray` are scanned concurrently.
    """
    row_count, column_count = (math.ceil(side_px // BLOCK_PX * BLOCK_PX / CELL_PX) for side_px in gray.shape)
    band_count = min(math.ceil(row_count * column_count / _MAX_BAND_CELL_COUNT), row_count)
    if band_count <= 1:
        return _run_network(network, gray)

    def scan_band(index: int) -> np.ndarray:
        rows = slice(row_count * index // band_count, row_count * (index + 1) // band_count)
        return _compute_cells(partial(_run_network, network), gray, rows, slice(0, column_count))

    if not uses_threads:
        return np.concatenate([scan_band(index) for index in range(band_count)], axis=1)
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT), "mvface detection") as pool:
        return np.concatenate(list(pool.map(scan_band, range(band_count))), axis=1)


class IncrementalScoreMap:
    """The score map of one level in a video. A static scene costs one comparison, and no network call."""

    def __init__(self) -> None:
        self._reference = self._scores = np.empty((0, 0), np.uint8)

    def update_scores(self, network: Session, gray: np.ndarray) -> np.ndarray:
        """Return the result of `compute_score_map` for `gray`. The next call overwrites it."""
        if gray.shape != self._reference.shape:
            self._reference, self._scores = gray.copy(), compute_score_map(network, gray)
            return self._scores
        top, left, bottom, right = _get_change_kernel()(gray, self._reference)
        if top < bottom:
            rows, columns = _add_receptive_field(slice(top, bottom)), _add_receptive_field(slice(left, right))
            self._scores[:, rows, columns] = _compute_cells(partial(compute_score_map, network), gray, rows, columns)
            # The rest keeps its old pixels, so that a slow change accumulates until it is noticed.
            changed_area = _to_pixels(slice(top, bottom)), _to_pixels(slice(left, right))
            self._reference[changed_area] = gray[changed_area]
        return self._scores


def warm_up_change_detection() -> None:
    """Compile the kernel of `IncrementalScoreMap`, or load it from the cache."""
    _get_change_kernel()


def _run_network(network: Session, gray: np.ndarray) -> np.ndarray:
    return network.run(("cells",), {"image": preprocess_image(gray)[None]})[0][0]


def _compute_cells(
    scan_image: Callable[[np.ndarray], np.ndarray], gray: np.ndarray, rows: slice, columns: slice
) -> np.ndarray:
    """Return `scan_image(gray)[:, rows, columns]`, computed from only the pixels that those cells depend on."""
    input_rows, input_columns = _add_receptive_field(rows), _add_receptive_field(columns)
    scores = scan_image(gray[_to_pixels(input_rows), _to_pixels(input_columns)])
    top, left = input_rows.start, input_columns.start
    return scores[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]


def _add_receptive_field(cells: slice) -> slice:
    return slice(max(cells.start - _RECEPTIVE_RADIUS_CELLS, 0), cells.stop + _RECEPTIVE_RADIUS_CELLS)


def _to_pixels(cells: slice) -> slice:
    return slice(cells.start * CELL_PX, cells.stop * CELL_PX)


@jit_with_signature(_STRIDED_PLANE)
def _get_preprocess_kernel(gray: np.ndarray) -> np.ndarray:
    index, side = np.uint64, np.uint64(BLOCK_PX)  # an unsigned index skips numba's wraparound check
    blocks = np.empty((gray.shape[0] // BLOCK_PX, gray.shape[1] // BLOCK_PX, BLOCK_PX**2), np.uint8)
    for row in range(index(blocks.shape[0])):
        for column in range(index(blocks.shape[1])):
            for y in range(side):
                for x in range(side):
                    blocks[row, column, side * y + x] = _LOG_LOOKUP_TABLE[gray[side * row + y, side * column + x]]
    return blocks


@jit_with_signature(_STRIDED_PLANE, _STRIDED_PLANE)
def _get_change_kernel(gray: np.ndarray, reference: np.ndarray) -> tuple[int, int, int, int]:
    """Return the top, left, bottom and right of the cells in which `gray` differs from `reference`."""
    index, sample_count = np.uint64, CELL_PX // _CHANGE_STRIDE_PX
    top, left, bottom, right = gray.shape[0], gray.shape[1], 0, 0
    for row in range(gray.shape[0] // CELL_PX):
        for column in range(gray.shape[1] // CELL_PX):
            total = np.int64(0)
            for i in range(sample_count**2):
                y = index(row * CELL_PX + i // sample_count * _CHANGE_STRIDE_PX)
                x = index(column * CELL_PX + i % sample_count * _CHANGE_STRIDE_PX)
                total += abs(np.int64(_LOG_LOOKUP_TABLE[gray[y, x]]) - np.int64(_LOG_LOOKUP_TABLE[reference[y, x]]))
            if total > _MIN_CELL_CHANGE * sample_count**2:
                top, left, bottom, right = min(top, row), min(left, column), row + 1, max(right, column + 1)
    return top, left, bottom, right
