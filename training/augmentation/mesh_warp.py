"""Synthesizes head rotation, eye closure and mouth opening by warping an image over a coarse 3D mesh."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from mvface.geometry.landmarks import JAW, LANDMARK_COUNT, LEFT_BROW, RIGHT_BROW
from mvface.training.augmentation.expressions import compute_eye_displacements, compute_jaw_displacements
from mvface.training.geometry.head_geometry import (
    JAW_SIDES,
    compute_cheek_points,
    compute_head_axes,
    move_jaw_to_silhouette,
)
from mvface.utils.jit import jit_kernel

BACKGROUND_DEPTH = -1e9  # of the pixels that no triangle covers

_FOREHEAD_ANCHORS = [*RIGHT_BROW[::2], *LEFT_BROW[::2]]
# Rows of vertices above and behind the brows, in face sizes. The last is the crown, which a lowered head shows.
_SCALP_OFFSETS = ((0.22, 0.04), (0.48, 0.25), (0.62, 0.75))
_EAR_LANDMARKS = [JAW[1], JAW[-2]]
_BORDER_DIRECTIONS = np.exp(2j * np.pi * np.arange(14) / 14)
_BORDER_RADIUS_RATIO = 1.7  # relative to the face size
_TRIANGULATION_JAW_DROP_RATIO = 0.1  # relative to the face size


class PosedMesh(NamedTuple):
    """The deformed `vertices`, their (68, 3) `labels` with the jaw on the silhouette, and the (3, 3) `rotation`."""

    vertices: np.ndarray
    labels: np.ndarray
    rotation: np.ndarray


@dataclass(frozen=True)
class HeadMesh:
    """A triangle mesh over a face image, in pixels with z toward the camera.

    Attributes:
        vertices: (n, 3): the 68 labels, then the cheeks and the forehead, then a fixed circular border.
        triangles: (m, 3) vertex indices.
        landmarks_3d: (68, 3) landmarks whose jaw follows the jawbone.
        cheek_anchors: For each cheek vertex, the jaw landmark whose displacement it follows.
    """

    vertices: np.ndarray
    triangles: np.ndarray
    landmarks_3d: np.ndarray
    cheek_anchors: np.ndarray

    @cached_property
    def axes(self) -> np.ndarray:
        """The head's lateral, down and forward unit vectors, as rows."""
        return compute_head_axes(self.landmarks_3d)

    @property
    def yaw_deg(self) -> float:
        """The head's yaw, positive toward the image's left."""
        return -float(np.degrees(np.arcsin(np.clip(self.axes[2, 0], -1, 1))))

    @cached_property
    def pivot(self) -> np.ndarray:
        """The center of rotation, between the ears."""
        return self.landmarks_3d[_EAR_LANDMARKS].mean(axis=0)

    def apply_pose(
        self,
        yaw_deg: float,
        pitch_deg: float,
        eye_closures: tuple[float, float] = (0, 0),
        displacements: np.ndarray | None = None,
    ) -> PosedMesh:
        """Deform the mesh. Rotations are about the head's axes, relative to the pose in the image.

        Args:
            yaw_deg: Positive toward the image's left.
            pitch_deg: Positive upward.
            eye_closures: For the subject's right and left eye, from 0 (unchanged) to 1 (closed).
            displacements: (68, 3) further displacements of the landmarks, before the rotation.
        """
        lateral, down, _ = self.axes
        rotation_vectors = [down * -yaw_deg, lateral * pitch_deg]
        yaw_rotation, pitch_rotation = Rotation.from_rotvec(rotation_vectors, degrees=True).as_matrix()
        rotation = yaw_rotation @ pitch_rotation

        total_displacements = compute_eye_displacements(self.vertices, eye_closures)
        if displacements is not None:
            total_displacements += displacements
        vertices = _displace_vertices(self.vertices, total_displacements, self.cheek_anchors)
        head = slice(-len(_BORDER_DIRECTIONS))
        vertices[head] = (vertices[head] - self.pivot) @ rotation.T + self.pivot

        # The silhouette is not fixed on the skin: it slides over the far cheek as the head rotates.
        new_silhouette = move_jaw_to_silhouette(self.landmarks_3d @ rotation.T)
        silhouette_shift = new_silhouette - move_jaw_to_silhouette(self.landmarks_3d) @ rotation.T
        return PosedMesh(vertices, vertices[:LANDMARK_COUNT] + silhouette_shift, rotation)


def build_mesh(points: np.ndarray, labeled: np.ndarray, landmarks_3d: np.ndarray) -> HeadMesh:
    """Triangulate the `labeled` ones of the 2D landmarks `points`, with depths from `landmarks_3d`."""
    silhouette_landmarks = move_jaw_to_silhouette(landmarks_3d)
    labels = np.c_[points, silhouette_landmarks[:, 2]]
    size_px = np.ptp(points, axis=0).max()
    _, down, forward = compute_head_axes(landmarks_3d)

    jaw_residuals = (labels - silhouette_landmarks)[JAW_SIDES]
    cheeks = np.concatenate(
        [compute_cheek_points(landmarks_3d, np.radians(offset_deg)) + jaw_residuals for offset_deg in (22, 42)]
    )
    clearances_px = np.linalg.norm(cheeks[:, None, :2] - points[len(JAW) :], axis=2).min(axis=1)
    is_cheek_used = (clearances_px > 0.06 * size_px) & np.tile(labeled[JAW_SIDES], 2)
    cheeks, cheek_anchors = cheeks[is_cheek_used], np.tile(JAW_SIDES, 2)[is_cheek_used]

    brows = labels[_FOREHEAD_ANCHORS][labeled[_FOREHEAD_ANCHORS]]
    forehead = [brows - size_px * (up * down + back * forward) for up, back in _SCALP_OFFSETS]

    border = points.mean(axis=0) @ (1, 1j) + _BORDER_RADIUS_RATIO * size_px * _BORDER_DIRECTIONS
    border_depths = np.full(len(border), landmarks_3d[:, 2].min() - 0.2 * size_px)

    vertices = np.concatenate([labels, cheeks, *forehead, np.c_[border.real, border.imag, border_depths]])
    surface_indices = np.r_[np.flatnonzero(labeled), LANDMARK_COUNT : len(vertices)]
    # Closed lips have coincident landmarks, of which Delaunay would drop one, so triangulate with the mouth open.
    jaw_drop = _TRIANGULATION_JAW_DROP_RATIO * size_px * down
    opened = _displace_vertices(vertices, compute_jaw_displacements(jaw_drop), cheek_anchors)
    triangles = surface_indices[Delaunay(opened[surface_indices, :2]).simplices]
    return HeadMesh(vertices, triangles, landmarks_3d, cheek_anchors)


def _displace_vertices(vertices: np.ndarray, displacements: np.ndarray, cheek_anchors: np.ndarray) -> np.ndarray:
    """Return `vertices` with the landmarks moved by the (68, 3) `displacements`, and the cheeks with the jaw."""
    result = vertices.copy()
    result[:LANDMARK_COUNT] += displacements
    result[LANDMARK_COUNT : LANDMARK_COUNT + len(cheek_anchors)] += displacements[cheek_anchors]
    return result


@jit_kernel
def rasterize_mesh(source: np.ndarray, target: np.ndarray, triangles: np.ndarray, size_px: int) -> np.ndarray:
    """Rasterize `triangles` with a z-buffer, from (n, 2) `source` vertices to (n, 3) `target` vertices.

    Returns:
        (3, size_px, size_px): each target pixel's x and y in the source image, and the nearest surface's depth.
    """
    maps = np.zeros((3, size_px, size_px), np.float32)
    maps[2] = BACKGROUND_DEPTH
    for a, b, c in triangles:
        x0, y0 = target[a, 0], target[a, 1]
        bx, by = target[b, 0] - x0, target[b, 1] - y0
        cx, cy = target[c, 0] - x0, target[c, 1] - y0
        area = bx * cy - by * cx
        if abs(area) < 1e-3:
            continue
        for y in range(max(int(y0 + min(0, by, cy)), 0), min(int(y0 + max(0, by, cy)) + 1, size_px)):
            for x in range(max(int(x0 + min(0, bx, cx)), 0), min(int(x0 + max(0, bx, cx)) + 1, size_px)):
                u = ((x - x0) * cy - (y - y0) * cx) / area  # barycentric coordinates
                v = ((y - y0) * bx - (x - x0) * by) / area
                if u < -1e-6 or v < -1e-6 or u + v > 1 + 1e-6:
                    continue
                depth = (1 - u - v) * target[a, 2] + u * target[b, 2] + v * target[c, 2]
                if depth > maps[2, y, x]:
                    maps[0, y, x] = (1 - u - v) * source[a, 0] + u * source[b, 0] + v * source[c, 0]
                    maps[1, y, x] = (1 - u - v) * source[a, 1] + u * source[b, 1] + v * source[c, 1]
                    maps[2, y, x] = depth
    return maps
