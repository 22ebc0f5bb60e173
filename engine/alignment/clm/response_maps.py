"""Sparse response maps: a kernel density estimate over the votes, evaluated only at the votes' own positions."""

import numpy as np

from mvface.utils.jit import jit_allocating_helper, jit_helper

X, Y, WEIGHT = range(3)  # the rows of a landmark's votes
_BANDWIDTH_PX = 2.5
_COVARIANCE_RADIUS_PX = 6.0  # votes within this radius of a peak define its covariance
_MIN_VARIANCE_PX2 = 0.3


@jit_helper
def _evaluate_biweight_kernel(dx: np.float32, dy: np.float32, radius_px: float) -> np.float32:
    height = max(np.float32(1) - (dx * dx + dy * dy) * np.float32(1 / radius_px**2), np.float32(0))
    return height * height


@jit_allocating_helper
def compute_responses(votes: np.ndarray) -> np.ndarray:
    """Return the (landmarks, votes) density at each of the (landmarks, 3, votes) `votes`."""
    responses = np.empty((len(votes), votes.shape[2]), np.float32)
    for point in range(len(votes)):
        for i in range(votes.shape[2]):
            x, y, total = votes[point, X, i], votes[point, Y, i], np.float32(0)
            for j in range(votes.shape[2]):
                dx, dy = votes[point, X, j] - x, votes[point, Y, j] - y
                total += votes[point, WEIGHT, j] * _evaluate_biweight_kernel(dx, dy, _BANDWIDTH_PX)
            responses[point, i] = total
    return responses


@jit_allocating_helper
def find_peaks_within_radius(
    votes: np.ndarray, responses: np.ndarray, points: np.ndarray, radius_px: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Find the strongest response within `radius_px` of each of `points`.

    Returns:
        The (n, 2) peaks, their (n, 3) precision matrices as xx, xy and yy, and the sum of their responses. Votes spread
        along an edge, so the precision constrains such a landmark only across the edge. A landmark with no vote in
        range keeps its position, with zero precision.
    """
    peaks, response_score, vote_count = points.copy(), 0.0, votes.shape[2]
    precisions = np.empty((len(points), 3), np.float32)
    for point in range(len(points)):
        best, peak_response = 0, np.float32(0)
        for i in range(vote_count):
            dx, dy = votes[point, X, i] - points[point, X], votes[point, Y, i] - points[point, Y]
            response = responses[point, i] if dx * dx + dy * dy < radius_px * radius_px else np.float32(0)
            best, peak_response = (i, response) if response > peak_response else (best, peak_response)
        if peak_response == 0:
            precisions[point, 0] = precisions[point, 1] = precisions[point, 2] = 0
            continue
        response_score += float(peak_response)
        # One mean-shift step for the position, and second moments for the covariance.
        shift_x = shift_y = total = xx = xy = yy = np.float32(0)
        x, y = votes[point, X, best], votes[point, Y, best]
        for i in range(vote_count):
            dx, dy, weight = votes[point, X, i] - x, votes[point, Y, i] - y, votes[point, WEIGHT, i]
            narrow = weight * _evaluate_biweight_kernel(dx, dy, _BANDWIDTH_PX)
            wide = weight * _evaluate_biweight_kernel(dx, dy, _COVARIANCE_RADIUS_PX)
            shift_x, shift_y, total = shift_x + narrow * dx, shift_y + narrow * dy, total + wide
            xx, xy, yy = xx + wide * dx * dx, xy + wide * dx * dy, yy + wide * dy * dy
        peaks[point, X], peaks[point, Y] = x + shift_x / peak_response, y + shift_y / peak_response
        xx, xy, yy = xx / total + _MIN_VARIANCE_PX2, xy / total, yy / total + _MIN_VARIANCE_PX2
        scale = peak_response / vote_count / (xx * yy - xy * xy)
        precisions[point, 0], precisions[point, 1], precisions[point, 2] = scale * yy, -scale * xy, scale * xx
    return peaks, precisions, response_score
