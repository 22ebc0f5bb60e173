"""The multi-view CLM search: cast votes, find peaks within a shrinking radius, and fit the shape model to them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mvface.alignment.clm.haar_features import compute_box_planes, get_plane_size_px
from mvface.alignment.clm.hough_forest import Forests, cast_votes, get_margin_px
from mvface.alignment.clm.response_maps import compute_responses, find_peaks_within_radius
from mvface.alignment.clm.shape_solver import clamp_mahalanobis_distance, compute_jacobian, solve_update
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.pose_regions import RegionMap, compute_region_position, get_region_index
from mvface.geometry.shape_model import (
    SIMILARITY_PARAM_COUNT,
    ShapeArrays,
    ShapeModel,
    compose_params,
    compute_model_points,
)
from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.warp import RoiPixels, warp_aligned_crop
from mvface.utils.jit import jit_allocating_helper, jit_nogil

ALL_LANDMARKS = np.arange(LANDMARK_COUNT)
_RADIUS_REDUCTION = 0.5
_MIN_RADIUS_PX = 1.5
_BASE_DAMPING = 0.01


class SearchOptions(NamedTuple):
    """The ways in which a search may differ from the paper's. The defaults are the production search.

    Attributes:
        max_iterations: Maximum number of times that the face is resampled and the votes are cast.
        convergence_ratio: Stop once an iteration moves the face by less than this fraction of the search radius.
        use_vote_covariance: Weight each landmark by its votes' precision matrix instead of equally.
        shape_damping: How strongly the mode weights are held to their initial values; 0 disables it.
    """

    max_iterations: int = 3
    convergence_ratio: float = 0.4
    use_vote_covariance: bool = True
    shape_damping: float = 8.0


class SearchResult(NamedTuple):
    """The fitted shape parameters, and the quality of fit: the sum of the responses at the landmarks."""

    params: np.ndarray
    response_score: float


@dataclass(frozen=True)
class ConstrainedLocalModel:
    """The MV-CLM.

    Attributes:
        shape: The shape model.
        regions: Selects the region, and so the forests, for a shape.
        level_loaders: Each returns the forests of one level, from coarse to fine. They are called on first use, because
            the `hybrid` method needs only the coarsest level, and `smr` none.
        options: The search options.
    """

    shape: ShapeModel
    regions: RegionMap
    level_loaders: tuple[Callable[[], Forests], ...]
    options: SearchOptions

    @cached_property
    def coarse_level(self) -> Forests:
        """The first of `levels`."""
        return self.level_loaders[0]()

    @cached_property
    def levels(self) -> tuple[Forests, ...]:
        """The forests, from coarse to fine."""
        return tuple(load() if index else self.coarse_level for index, load in enumerate(self.level_loaders))

    def search_level(
        self,
        forests: Forests,
        roi: FaceRoi,
        params: np.ndarray,
        landmark_indices: np.ndarray = ALL_LANDMARKS,
        min_displacement: float = 0.0,
    ) -> SearchResult:
        """Fit the similarity transform and the first `forests.mode_count` modes to a face.

        Args:
            forests: One of `levels`.
            roi: The face's pixels.
            params: The initial shape parameters.
            landmark_indices: The landmarks whose forests vote.
            min_displacement: In face widths. A smaller rigid displacement ends the search after its largest radius.
        """
        options = self.options
        for _ in range(options.max_iterations):
            params, response_score, displacement = _run_iteration(
                roi.pixels,
                params,
                landmark_indices,
                self.shape.arrays,
                self.shape.mode_std,
                self.regions.axes,
                forests.nodes,
                forests.leaves,
                forests.depths,
                forests.division,
                forests.mode_count,
                forests.width_px,
                forests.search_radius_px,
                forests.mahalanobis_limit,
                options.use_vote_covariance,
                options.shape_damping,
                min_displacement,
            )
            if displacement * forests.width_px < options.convergence_ratio * forests.search_radius_px:
                break
        return SearchResult(params, response_score)


@jit_nogil
def _run_iteration(
    pixels: RoiPixels,
    params: np.ndarray,
    landmark_indices: np.ndarray,
    shape: ShapeArrays,
    mode_std: np.ndarray,
    region_axes: np.ndarray,
    nodes: np.ndarray,
    leaves: np.ndarray,
    depths: np.ndarray,
    division: int,
    mode_count: int,
    width_px: int,
    search_radius_px: int,
    mahalanobis_limit: float,
    use_vote_covariance: bool,
    shape_damping: float,
    min_displacement: float,
) -> tuple[np.ndarray, float, float]:
    """Resample the face and search it. Returns the params, their response score and the rigid displacement."""
    model_points, modes = compute_model_points(shape, params), shape[1]
    margin_px = get_margin_px(search_radius_px)
    crop, initial_points = warp_aligned_crop(pixels, params, model_points, float(width_px), margin_px)
    planes = compute_box_planes(crop, get_plane_size_px(width_px, search_radius_px))
    jacobian = compute_jacobian(model_points, modes, mode_count, landmark_indices)
    damping, update = np.empty(len(jacobian), np.float32), np.empty(len(jacobian), np.float32)
    for i in range(len(jacobian)):
        damping[i], update[i] = _BASE_DAMPING, 0
        if i >= SIMILARITY_PARAM_COUNT and shape_damping > 0:
            std_px = width_px * mode_std[i - SIMILARITY_PARAM_COUNT]
            damping[i] = shape_damping * len(landmark_indices) / LANDMARK_COUNT / std_px**2
    points = _apply_update(initial_points, landmark_indices, jacobian, update, width_px)
    voted_region, radius_px = -1, float(search_radius_px)
    while radius_px >= _MIN_RADIUS_PX:
        region = get_region_index(division, *compute_region_position(region_axes, compose_params(params, update)))
        if region != voted_region:  # unlike in the paper, only the selected region's forests are evaluated
            region_forests = nodes[region], leaves[region], depths[region]
            votes = cast_votes(*region_forests, search_radius_px, planes, crop.shape, points, landmark_indices)
            responses, voted_region = compute_responses(votes), region
        offsets, precisions, response_score = find_peaks_within_radius(votes, responses, points, radius_px)
        for point in range(len(points)):
            if not use_vote_covariance:  # a landmark with no vote is then held at its current position
                precisions[point, 0], precisions[point, 1], precisions[point, 2] = 1, 0, 1
            for axis in range(2):
                offsets[point, axis] = (offsets[point, axis] - initial_points[landmark_indices[point], axis]) / width_px
        update = solve_update(jacobian, offsets, precisions, damping)
        clamp_mahalanobis_distance(params, update, mode_std, mahalanobis_limit)
        displacement = math.sqrt(update[0] ** 2 + update[1] ** 2 + update[2] ** 2 + update[3] ** 2)
        if displacement < min_displacement:
            break
        points = _apply_update(initial_points, landmark_indices, jacobian, update, width_px)
        radius_px *= _RADIUS_REDUCTION
    return compose_params(params, update), response_score, displacement


@jit_allocating_helper
def _apply_update(
    points: np.ndarray, landmark_indices: np.ndarray, jacobian: np.ndarray, update: np.ndarray, width_px: int
) -> np.ndarray:
    """Return the selected `points`, in the crop's pixels, displaced by `update`."""
    displaced = np.empty((len(landmark_indices), 2), np.float32)
    for point in range(len(landmark_indices)):
        for axis in range(2):
            shift = np.float32(0)
            for i in range(len(update)):
                shift += update[i] * jacobian[i, axis, point]
            displaced[point, axis] = points[landmark_indices[point], axis] + width_px * shift
    return displaced
