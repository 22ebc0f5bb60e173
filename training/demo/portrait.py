"""Animates a public-domain NASA portrait by warping it over a 3D mesh."""

from typing import NamedTuple

import cv2
import numpy as np
import skimage.data

from mvface.geometry.landmarks import LANDMARK_COUNT, LEFT_EYE, LIPS, MOUTH_CORNERS, RIGHT_EYE
from mvface.tracking.single_image import fit
from mvface.training.augmentation import drawing, expressions
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.expression_painting import paint_expression
from mvface.training.augmentation.mesh_warp import BACKGROUND_DEPTH, build_mesh, rasterize_mesh
from mvface.training.geometry.distances import compute_interocular_distance

FRAME_SIZE_PX = (640, 480)
_EYEBALL_RADIUS_RATIO = 0.115  # relative to the distance between the outer eye corners
_FULL_YAWN_GAP = 0.33
_YAWN_SEED = 5


class PortraitPose(NamedTuple):
    """One frame of an animation. Angles have the signs of `Face.pose`, and the other values run from 0 to 1."""

    yaw_deg: float
    pitch_deg: float
    eye_yaw_deg: float
    eye_closure: float
    yawn: float


class Portrait:
    """Renders the portrait in any pose.

    Args:
        depth_regressor: Gives the mesh its depth.
        zoom: The enlargement of the photo.
        closes_lips: Whether to remove the photo's open smile.
    """

    def __init__(self, depth_regressor: DepthRegressor, zoom: float, closes_lips: bool) -> None:
        photo = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2BGR)
        photo_points = fit(photo)[0].landmarks
        translation = np.multiply(FRAME_SIZE_PX, (0.5, 0.45)) - zoom * photo_points.mean(axis=0)
        self._image = cv2.warpAffine(
            photo,
            np.c_[zoom * np.eye(2), translation],
            FRAME_SIZE_PX,
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        self._points = points = zoom * photo_points + translation
        self._mesh = mesh = build_mesh(points, np.ones(len(points), bool), depth_regressor.predict_landmarks_3d(points))
        self._rest = closes_lips * _compute_smile_removal(mesh.vertices[:LANDMARK_COUNT], mesh.axes)
        self._yawn = expressions.sample_yawn(
            mesh.vertices, mesh.axes, _FULL_YAWN_GAP, np.random.default_rng(_YAWN_SEED)
        )

    def render_frame(self, pose: PortraitPose) -> np.ndarray:
        """Return the BGR image of `pose`."""
        mesh, (width, height) = self._mesh, FRAME_SIZE_PX
        displacements, closures = self._rest + pose.yawn * (self._yawn - self._rest), (pose.eye_closure,) * 2
        posed = mesh.apply_pose(pose.yaw_deg, pose.pitch_deg, closures, displacements)
        source_vertices = np.ascontiguousarray(mesh.vertices[:, :2])
        x, y, depths = rasterize_mesh(source_vertices, posed.vertices, mesh.triangles, width)[:, :height]
        warped = cv2.remap(self._turn_eyes(pose.eye_yaw_deg), x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        channels = cv2.split(np.where(depths[..., None] > BACKGROUND_DEPTH, warped, self._image))
        head = drawing.ProjectedHead(posed.labels, mesh.axes @ posed.rotation.T, np.eye(2, 3))
        expression = expressions.Expression(displacements, closures, pose.yawn > 0.05)
        for channel in channels:  # painting is in grayscale, so each channel repeats the same random choices
            paint_expression(channel, head, expression, np.random.default_rng(_YAWN_SEED))
        return cv2.merge(channels)

    def _turn_eyes(self, yaw_deg: float) -> np.ndarray:
        """Return the image with each iris shifted between its eyelids, and the sclera stretched behind it."""
        shift_px = -_EYEBALL_RADIUS_RATIO * compute_interocular_distance(self._points) * np.sin(np.radians(yaw_deg))
        image = self._image.copy()
        for eye in (RIGHT_EYE, LEFT_EYE):
            region, origin = drawing.crop_around_points(image, self._points[list(eye)], 4)
            contour = self._points[list(eye)] - origin
            knots = np.interp((0, 0.28, 0.72, 1), (0, 1), contour[[0, 3], 0])
            shifted_knots = np.clip(knots + shift_px * np.array([0, 1, 1, 0]), knots[0], knots[-1])
            x, y = np.meshgrid(*(np.arange(size, dtype=np.float32) for size in region.shape[1::-1]))
            shifted = cv2.remap(region, np.interp(x, shifted_knots, knots).astype(np.float32), y, cv2.INTER_CUBIC)
            mask = np.zeros(region.shape[:2], np.uint8)
            drawing.fill_polygon(mask, drawing.interpolate_curve(contour, is_closed=True), 255)
            opacity = drawing.convert_to_opacity(mask)
            region[:] = cv2.blendLinear(shifted, region, opacity, 1 - opacity)
        return image


def _compute_smile_removal(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the displacements that close the lips, and lower and narrow their corners."""
    lateral, down, _ = axes
    offsets = (points[LIPS] - points[MOUTH_CORNERS].mean(axis=0)) @ lateral
    half_width = np.abs(offsets).max()
    displacements = expressions.compute_lip_closure(points)
    displacements[LIPS] += np.outer(0.2 * offsets**2 / half_width, down) - np.outer(0.14 * offsets, lateral)
    return displacements
