"""A detailed appearance descriptor, which tells people apart across scene cuts and long absences. It is never stored.

It costs about as much as a tracked frame, so it is computed only when an id is in question.
"""

import functools
from collections import deque
from collections.abc import Iterator

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.geometry.landmarks import BROWS, JAW, NOSE_BRIDGE, NOSE_TIP
from mvface.model_bundle import SignatureBasis

_FACE_WIDTH_PX = 64
_CELL_PX, _CELLS_PER_SIDE = 5, 3
_PATCH_RADIUS_PX = _CELL_PX * _CELLS_PER_SIDE // 2 + 1  # the outermost pixels are only for the gradient
_ANGLES_RAD = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)], np.float32)

# The lower lip and the eyelids are omitted, because speech and blinks move them.
_LANDMARKS = [17, 19, 21, 22, 24, 26, *NOSE_BRIDGE, 31, 33, 35, 36, 39, 42, 45, 48, 51, 54, *JAW[::2]]
# Each patch is on the line from the nose tip through a landmark, at this fraction: the landmarks, forehead and cheeks.
_PATCH_GROUPS = ((_LANDMARKS, 1.0), (BROWS[::2], 1.5), ([1, 3, 5, 11, 13, 15], 0.5))
_PATCH_LANDMARKS = [landmark for landmarks, _ in _PATCH_GROUPS for landmark in landmarks]
_PATCH_FRACTIONS = np.array([[fraction] for landmarks, fraction in _PATCH_GROUPS for _ in landmarks], np.float32)

_RECENT_VIEW_COUNT = 12
_MAX_HISTORY_VIEW_COUNT = 16


class FaceView:
    """One frame of a face. It holds the pixels of `fit` until its signature is first needed."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._signature: np.ndarray | None = None

    def compute_signature(self, basis: SignatureBasis) -> np.ndarray:
        """Return a unit vector: the histograms, without the mean face and the variation that `basis` spans."""
        if self._signature is None:
            residual = compute_histograms(self._fit) - basis.mean
            del self._fit
            residual -= basis.components @ residual @ basis.components
            patch_count = len(_PATCH_LANDMARKS)
            self._signature = _normalize_rows(residual.reshape(patch_count, -1)).ravel() / patch_count**0.5
        return self._signature


class ViewGallery:
    """A bounded sample of one person's views: the `latest`, recent ones, and others from all their time in view."""

    def __init__(self, first_view: FaceView, basis: SignatureBasis) -> None:
        self._basis = basis
        self.latest = first_view
        self._recent = deque[FaceView](maxlen=_RECENT_VIEW_COUNT)
        self._history = [first_view]
        self._history_stride = self._added_count = 1

    def add_view(self, view: FaceView) -> None:
        """Add `view`. A full history keeps every second view, and is then sampled half as often."""
        self._recent.append(view)
        if self._added_count % self._history_stride == 0:
            self._history.append(view)
            if len(self._history) > _MAX_HISTORY_VIEW_COUNT:
                self._history, self._history_stride = self._history[::2], 2 * self._history_stride
        self._added_count += 1

    def compute_distances(self, view: FaceView) -> Iterator[float]:
        """Lazily yield the cosine distance from `view` to each stored view, newest first."""
        stored_views = dict.fromkeys([self.latest, *reversed(self._recent), *reversed(self._history)])
        signature = view.compute_signature(self._basis)
        return (1 - float(signature @ stored.compute_signature(self._basis)) for stored in stored_views)

    def contains_match(self, view: FaceView, max_distance: float) -> bool:
        """Return whether any stored view is within `max_distance` of `view`."""
        return any(distance <= max_distance for distance in self.compute_distances(view))


def compute_histograms(fit: Fit) -> np.ndarray:
    """Return the concatenated histograms of oriented gradients of patches on `fit`, each normalized separately."""
    nose_tip = fit.model_points[NOSE_TIP]
    model_centers = nose_tip + _PATCH_FRACTIONS * (fit.model_points[_PATCH_LANDMARKS] - nose_tip)
    crop, centers = fit.roi.warp_crop(fit.params, model_centers, _FACE_WIDTH_PX, _PATCH_RADIUS_PX + 1)
    left, top = (np.rint(centers).astype(int) - _PATCH_RADIUS_PX).T
    windows = np.lib.stride_tricks.sliding_window_view(crop, (2 * _PATCH_RADIUS_PX + 1,) * 2)
    patches = np.log(windows[top, left] + np.float32(16))
    dx, dy = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2], patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    # A gradient adds its magnitude times the fourth power of its cosine to each direction within 90 degrees.
    scale = (dx * dx + dy * dy + 1e-12) ** -0.375
    votes = np.maximum(_DIRECTIONS.T @ np.array([dx * scale, dy * scale]).reshape(2, -1), 0)
    votes *= votes
    votes *= votes
    cell_sums = votes.reshape(-1, dx[0].size) @ _build_cell_matrix()
    histograms = np.sqrt(cell_sums.reshape(len(_ANGLES_RAD), len(patches), -1)).swapaxes(0, 1).reshape(len(patches), -1)
    return _normalize_rows(histograms - histograms.mean(axis=1, keepdims=True)).ravel()


@functools.cache
def _build_cell_matrix() -> np.ndarray:
    """Return the (pixels, cells) matrix that sums each cell of a flattened patch."""
    side_matrix = np.repeat(np.eye(_CELLS_PER_SIDE, dtype=np.float32), _CELL_PX, axis=0)
    return np.kron(side_matrix, side_matrix)


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
