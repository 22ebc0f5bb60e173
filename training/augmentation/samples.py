"""The augmenter's outputs. 3D quantities use the labels' axes: x right, y down and z toward the camera."""

from dataclasses import dataclass

import numpy as np

from mvface.geometry.landmarks import mirror_points
from mvface.training.augmentation.expressions import NEUTRAL_EXPRESSION, Expression


@dataclass(frozen=True)
class Sample:
    """An augmented face, or a negative.

    Attributes:
        image: A square grayscale image.
        points: (68, 2) landmarks in its pixels.
        labeled: (68,) bool, false where a landmark is imputed, and everywhere in a negative.
        visible: (68,) probability that each landmark is visible.
    """

    image: np.ndarray
    points: np.ndarray
    labeled: np.ndarray
    visible: np.ndarray


@dataclass(frozen=True)
class PoseSample:
    """A face and a head pose, not yet rendered, so that callers can select by shape before paying for pixels.

    Attributes:
        face_index: The index in `Augmenter.faces`.
        vertices: The deformed head mesh, or None to use the source image's pose.
        points_3d: (68, 3) landmarks after the deformation, before mirroring.
        rotation: (3, 3) rotation applied to the head.
        is_mirrored: Whether to flip the image horizontally.
        expression: The change of expression that the deformation includes.
        is_unaugmented: Whether to skip occlusion and photometric augmentation.
        distortion_scale: The factor on the random roll and shear.
    """

    face_index: int
    vertices: np.ndarray | None
    points_3d: np.ndarray
    rotation: np.ndarray
    is_mirrored: bool
    expression: Expression = NEUTRAL_EXPRESSION
    is_unaugmented: bool = False
    distortion_scale: float = 1.0

    @property
    def points(self) -> np.ndarray:
        """The (68, 2) landmarks after any mirroring."""
        points = self.points_3d[:, :2]
        return mirror_points(points) if self.is_mirrored else points
