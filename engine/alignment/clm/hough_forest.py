"""Hough forests stored as flat arrays, and the votes that they cast for each landmark."""

import math
from dataclasses import dataclass

import numpy as np

from mvface.alignment.clm.haar_features import BORDER_PX, get_plane_offset, locate_sample
from mvface.utils.jit import jit_allocating_helper, jit_helper

LEAF_UNITS_PER_PX = 8
MAX_LEAF_WEIGHT = 127
_VOTES_PER_TREE = 8
# A 4x4 grid of sample positions around the landmark, ordered by checkerboard color. Trees alternate between the colors.
_GRID = np.array([(x, y) for color in (0, 1) for y in range(4) for x in range(4) if (x + y) % 2 == color]) - 1.5
_GRID_SPACING_RATIO = 0.33  # of the search radius


@dataclass(frozen=True)
class Forests:
    """One level of the CLM: a forest for each region and landmark. Trees are complete, and stored breadth first.

    Attributes:
        width_px: The face width at which the forests sample.
        search_radius_px: The largest displacement that they were trained on.
        mode_count: Number of shape modes that a search at this level updates.
        mahalanobis_limit: Maximum squared Mahalanobis distance over those modes.
        division: A `Division` value.
        is_baseline: Whether they were trained, and are to be searched, exactly as in the paper.
        nodes: (regions, landmarks, trees, nodes, 3) int16: two box offsets and a threshold.
        leaves: (regions, landmarks, trees, leaves, 3) int8: the x and y offset to the landmark, and the vote's weight.
        depths: (regions,) tree depth. Shallower trees leave the ends of their rows unused.
    """

    width_px: int
    search_radius_px: int
    mode_count: int
    mahalanobis_limit: float
    division: int
    is_baseline: bool
    nodes: np.ndarray
    leaves: np.ndarray
    depths: np.ndarray


@jit_helper
def get_margin_px(search_radius_px: int) -> int:
    """Return the margin that voting needs between a landmark and the crop's edge."""
    return math.ceil(1.5 * _GRID_SPACING_RATIO * search_radius_px) + BORDER_PX


@jit_allocating_helper
def cast_votes(
    nodes: np.ndarray,
    leaves: np.ndarray,
    depth: int,
    search_radius_px: int,
    box_planes: tuple[np.ndarray, np.ndarray, np.ndarray],
    crop_shape: tuple[int, ...],
    points: np.ndarray,
    landmark_indices: np.ndarray,
) -> np.ndarray:
    """Evaluate one region's forests on a grid of pixels around each point.

    Args:
        nodes: The region's slice of `Forests.nodes`.
        leaves: The region's slice of `Forests.leaves`.
        depth: The region's tree depth.
        search_radius_px: Scales the grid.
        box_planes: The result of `compute_box_planes`.
        crop_shape: The shape of the crop that the planes were computed from.
        points: (n, 2) current estimates, in the crop's pixels.
        landmark_indices: (n,) the landmark of each point.

    Returns:
        (n, 3, votes) x, y and weight.
    """
    index = np.uint64  # an unsigned index skips numba's wraparound check
    planes, sums, squares = box_planes
    tree_count, vote_count = nodes.shape[1], nodes.shape[1] * _VOTES_PER_TREE
    votes = np.empty((len(points), 3, vote_count), np.float32)
    # One tree traversal per vote: its tree's root, its current node within that tree, and its offset in the planes.
    cursors = np.empty((len(points) * vote_count, 3), np.int32)
    threshold_steps = np.empty(len(points) * vote_count, np.float32)
    spacing_px = _GRID_SPACING_RATIO * search_radius_px
    for point in range(index(len(points))):
        for vote in range(index(vote_count)):
            cursor, cell = point * index(vote_count) + vote, vote % index(len(_GRID))
            x, y = points[point, 0] + spacing_px * _GRID[cell, 0], points[point, 1] + spacing_px * _GRID[cell, 1]
            column, row, threshold_steps[cursor] = locate_sample(sums, squares, crop_shape, x, y)
            votes[point, 0, vote], votes[point, 1, vote] = column, row
            tree_index = landmark_indices[point] * tree_count + np.int64(vote) // _VOTES_PER_TREE
            cursors[cursor, 0] = tree_index * nodes.shape[2]
            cursors[cursor, 1], cursors[cursor, 2] = 0, get_plane_offset(column, row, 0, len(sums) - 1)
    splits = nodes.reshape(-1)
    for _ in range(depth):  # all traversals advance one level at a time, so that their memory reads overlap
        for i in range(index(len(cursors))):
            node = index(cursors[i, 0] + cursors[i, 1])
            first = planes[index(cursors[i, 2] + splits[index(3) * node])]
            second = planes[index(cursors[i, 2] + splits[index(3) * node + index(1)])]
            threshold = splits[index(3) * node + index(2)] * threshold_steps[i]
            cursors[i, 1] = 2 * cursors[i, 1] + 1 + (np.float32(np.int32(first) - np.int32(second)) > threshold)
    for point in range(index(len(points))):
        for vote in range(index(vote_count)):
            landmark, tree = index(landmark_indices[point]), vote // index(_VOTES_PER_TREE)
            leaf = index(cursors[point * index(vote_count) + vote, 1] + 1 - (1 << depth))
            for axis in range(2):
                votes[point, axis, vote] += leaves[landmark, tree, leaf, axis] / LEAF_UNITS_PER_PX
            votes[point, 2, vote] = leaves[landmark, tree, leaf, 2] / MAX_LEAF_WEIGHT
    return votes
