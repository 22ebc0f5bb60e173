"""A small fully convolutional face detector, run over an image pyramid. Level n is the image halved n times."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvface.detection.score_map import BLOCK_PX, CELL_PX, IncrementalScoreMap, compute_score_map
from mvface.geometry.landmarks import Box, get_center_and_size
from mvface.imaging.pyramid import build_pyramid
from mvface.utils.onnx_session import Session

FACE_RANGE_PX = (15, 40)  # the face sizes that one level detects: more than an octave, so that levels overlap
ANCHOR_SIZE_PX = math.sqrt(FACE_RANGE_PX[0] * FACE_RANGE_PX[1])

_MIN_LOGIT = -1.4  # a score of 0.2; the cascade accepts one in 500 of the proposals below it
_HIGH_SCORE = 0.6
_MIN_FACE_PX = 17  # on a level; smaller faces are left to the next finer level, which localizes them better
_MAX_FULL_RESOLUTION_SIDE_PX = 240  # larger images are scanned from level 1, for faces from about 32 px
_MIN_LEVEL_SIDE_PX = 16  # the coarsest level still detects a face that is a quarter larger than the image
_LOCAL_SEARCH_RADIUS_RATIO = 1.75  # of the box size
_MAX_EAGER_LEVEL_PIXEL_COUNT = 100_000  # smaller levels are built together, and larger ones on demand
_MIN_CONTRAST = 3  # in gray levels

# The score maps of a video's previous scans, by level and quarter turns. A missing one is created.
type ScanHistory = defaultdict[tuple[int, int], IncrementalScoreMap]


class Detection(NamedTuple):
    """A face proposal: its probability, the square box that its landmarks would have if upright, and its roll."""

    score: float
    box: Box
    roll_rad: float = 0.0


def get_pyramid_levels(image: np.ndarray, min_face_px: float = 0) -> range:
    """Return the levels of `image` that can contain a face of at least `min_face_px`."""
    side_px = min(image.shape[:2])
    finest = max(int(side_px > _MAX_FULL_RESOLUTION_SIDE_PX), int(min_face_px / _MIN_FACE_PX).bit_length() - 1)
    return range(finest, (side_px // _MIN_LEVEL_SIDE_PX).bit_length())


def _build_levels(image: np.ndarray, levels: range) -> dict[int, np.ndarray]:
    """Return grayscale `levels`. A first-level pixel reads at most 8 source pixels, so coarse levels are cheap."""
    skip_rows = levels.start > 1
    if skip_rows:  # build one finer level from single rows, and average that
        levels = range(levels.start - 1, levels.stop)
    rows, columns = image.shape[0] >> levels.start, image.shape[1] >> levels.start
    pyramid = build_pyramid(image, (0, 0, columns, rows, 2**levels.start), len(levels), skip_rows)
    images, top = {}, 0
    for level in levels:
        images[level] = pyramid[top : top + rows, :columns]
        top, rows, columns = top + rows, rows // 2, columns // 2
    return images


@dataclass(frozen=True)
class Detector:
    """Proposes face boxes for the cascade to verify."""

    network: Session

    def detect_faces(
        self, image: np.ndarray, levels: range, history: ScanHistory | None = None, quarter_turns: int = 0
    ) -> Iterator[Detection]:
        """Yield the proposals on the pyramid's `levels`, from coarse to fine. A face may appear on two levels.

        Finer levels cost more, and are built and scanned only if the iteration continues. With a `history`, only
        the areas that changed are scanned again; without one, large levels use several threads. With `quarter_turns`
        of 1 or -1, the scan is for faces that are rolled about 90° clockwise or counterclockwise.
        """
        pixel_count = image.shape[0] * image.shape[1]
        eager_levels = [level for level in levels if pixel_count <= _MAX_EAGER_LEVEL_PIXEL_COUNT * 4**level]
        level_images = _build_levels(image, range(eager_levels[0], levels.stop)) if eager_levels else {}
        if eager_levels and np.ptp(level_images[eager_levels[0]][::BLOCK_PX]) < _MIN_CONTRAST:
            return  # a covered lens, or the start of a fade
        deferred_detections = []
        for level in reversed(levels):
            gray = (level_images if level in eager_levels else _build_levels(image, range(level, level + 1)))[level]
            min_size_px = 0 if level == get_pyramid_levels(image).start else _MIN_FACE_PX * 2**level
            for detection in self._scan_level(gray, level, quarter_turns, history):
                is_high_score = detection.score >= _HIGH_SCORE
                is_in_range = get_center_and_size(detection.box)[2] >= min_size_px
                # A smaller face is left to the next level, unless its size may be underestimated, beyond that range.
                may_be_missed = is_high_score and level > levels.start
                if is_in_range and is_high_score:
                    yield detection
                elif is_in_range or may_be_missed:
                    deferred_detections.append(detection)
        # These come last. Otherwise a poor box on a coarse level could suppress a good box on the same face.
        yield from sorted(deferred_detections, reverse=True)

    def detect_sideways_faces(
        self, image: np.ndarray, levels: range, history: ScanHistory | None = None
    ) -> list[Detection]:
        """Return the proposals on `levels` for faces that are rolled about 90° either way, by descending score."""
        scans = (self.detect_faces(image, levels, history, quarter_turns) for quarter_turns in (1, -1))
        return sorted(itertools.chain.from_iterable(scans), reverse=True)

    def detect_near_box(self, image: np.ndarray, box: Box) -> list[Detection]:
        """Return the proposals near `box` and of about its size. The cost does not depend on the image size."""
        x, y, size_px = get_center_and_size(box)
        level = max(round(math.log2(size_px / ANCHOR_SIZE_PX)), 0)
        radius_px = _LOCAL_SEARCH_RADIUS_RATIO * size_px
        edges = x - radius_px, y - radius_px, x + radius_px, y + radius_px
        left, top, right, bottom = (max(round(edge), 0) for edge in edges)
        area = image[top:bottom, left:right]
        if min(area.shape[:2]) < CELL_PX * 2**level:
            return []
        gray = _build_levels(area, range(level, level + 1))[level]
        return _decode_peaks(compute_score_map(self.network, gray), 2**level, left, top)

    def _scan_level(
        self, gray: np.ndarray, level: int, quarter_turns: int, history: ScanHistory | None
    ) -> list[Detection]:
        rotated = np.rot90(gray, quarter_turns) if quarter_turns else gray
        if history is None:
            scores = compute_score_map(self.network, rotated, uses_threads=True)
        else:
            scores = history[level, quarter_turns].update_scores(self.network, rotated)
        if not quarter_turns:
            return _decode_peaks(scores, 2**level)
        max_x, max_y = (gray.shape[1] << level) - 1, (gray.shape[0] << level) - 1
        detections = []
        for score, (x0, y0, x1, y1), roll_rad in _decode_peaks(scores, 2**level):
            box = (max_x - y1, x0, max_x - y0, x1) if quarter_turns > 0 else (y0, max_y - x1, y1, max_y - x0)
            detections.append(Detection(score, box, roll_rad + quarter_turns * math.pi / 2))
        return detections


def _decode_peaks(output_map: np.ndarray, step_px: int, left: int = 0, top: int = 0) -> list[Detection]:
    """Convert the 3x3 local maxima of `output_map` to detections in image pixels, by descending score."""
    logits, detections = output_map[0], []
    for flat_index in (logits >= _MIN_LOGIT).ravel().nonzero()[0].tolist():
        row, column = divmod(flat_index, logits.shape[1])
        logit, dx, dy, log_size, *roll_rad = output_map[:, row, column].tolist()
        neighborhood = logits[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].tolist()
        if logit < max(map(max, neighborhood)):
            continue
        x = left + ((column + dx) * CELL_PX + 0.5) * step_px - 0.5
        y = top + ((row + dy) * CELL_PX + 0.5) * step_px - 0.5
        radius = ANCHOR_SIZE_PX * math.exp(log_size) * step_px / 2
        box = x - radius, y - radius, x + radius, y + radius
        detections.append(Detection(1 / (1 + math.exp(-logit)), box, *roll_rad))
    return sorted(detections, reverse=True)
