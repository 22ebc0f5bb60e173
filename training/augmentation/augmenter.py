"""Generates randomly augmented samples from labeled faces."""

import copy
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from mvface.geometry.landmarks import (
    EYES,
    INNER_LIPS,
    LANDMARK_COUNT,
    LIPS,
    MIRROR_INDICES,
    compute_bounding_box,
    get_center_and_size,
)
from mvface.geometry.shape_model import align_shape
from mvface.training.augmentation import expressions, occlusion
from mvface.training.augmentation.animal_faces import draw_animal_face
from mvface.training.augmentation.antialiasing import select_pyramid_level, warp_antialiased
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.expression_painting import paint_expression
from mvface.training.augmentation.face_like_objects import draw_face_like_object
from mvface.training.augmentation.face_masks import add_face_mask
from mvface.training.augmentation.glasses import add_glasses
from mvface.training.augmentation.head_coverings import add_head_covering
from mvface.training.augmentation.mesh_warp import HeadMesh, build_mesh, rasterize_mesh
from mvface.training.augmentation.mouth_objects import add_mouth_object
from mvface.training.augmentation.negative_sampler import NegativeSampler, resize_square
from mvface.training.augmentation.photometric import degrade_image, flip_randomly, sample_log_uniform
from mvface.training.augmentation.samples import PoseSample, Sample
from mvface.training.core.processes import map_in_processes
from mvface.training.datasets.readers import LabeledFace, hash_labels
from mvface.training.recipe import SamplingConfig

_IMAGE_SIZE_RATIO = 2.0  # relative to the face size
_FACE_SIZE_RANGE_PX = (52, 150)
_UNAUGMENTED_FACE_SIZE_RANGE_PX = (85, 160)
_MAX_AUGMENTED_YAW_DEG = 70
_MIN_WARP_SCALE = 0.55
_SELF_OCCLUSION_DEPTH_RATIO = 0.12  # a landmark further than this behind the surface is hidden; relative to face size
_NO_ROTATION = np.eye(3)

_ROTATION_PROBABILITY = 0.5
_STEEP_PITCH_PROBABILITY = 0.14  # of the rotated faces
_STEEP_PITCH_RANGE_DEG = (-58, -28)
_FACE_MASK_PROBABILITY = 0.06
_MOUTH_OBJECT_PROBABILITY = 0.07
_HEAD_COVERING_PROBABILITY = 0.08
_MIN_COVERED_FRONTALITY = 0.6  # the cosine of the angle to the camera; in profile, a veil leaves nothing to align
_GLASSES_PROBABILITY = 0.08
_OCCLUDER_PROBABILITY = 0.19
_TRUNCATION_PROBABILITY = 0.08
_MIN_UNCOVERED_VISIBILITY = 0.6  # the mean over a facial part's labeled landmarks

# Fractions of the negatives.
_ROTATED_FACE_FRACTION = 0.28
_FACE_LIKE_OBJECT_FRACTION = 0.07
_ANIMAL_FRACTION = 0.15
_COVERED_ROTATED_FRACTION = 0.25  # of the rotated faces; upside down, a veil differs only by its eyes
_MIN_NEGATIVE_ROLL_DEG = 85  # relative to the shape; the cascade can recover from a smaller error


class Augmenter:
    """Samples faces and applies random 3D rotation, expression, occlusion and photometric changes.

    Args:
        faces: The source faces.
        depth_regressor: Provides the depth of each face's mesh.
        negative_sampler: Provides negatives and occluder textures.
        process_count: The number of processes that build the meshes.

    Attributes:
        digest: The hash of the labels of `faces`.
    """

    def __init__(
        self,
        faces: list[LabeledFace],
        depth_regressor: DepthRegressor,
        negative_sampler: NegativeSampler,
        process_count: int = 1,
    ) -> None:
        self.faces = faces
        self.digest = hash_labels(faces)
        self.negative_sampler = negative_sampler
        self._images = [face.load_gray_image() for face in faces]
        self._meshes = map_in_processes(partial(_build_face_mesh, depth_regressor), faces, process_count)
        self._are_eyes_uncovered = [_is_uncovered(face, EYES) for face in faces]
        self._is_mouth_uncovered = [_is_uncovered(face, LIPS) for face in faces]
        self._yaws_deg = np.array([mesh.yaw_deg for mesh in self._meshes])
        self._annotation_bias_px = np.zeros((len(faces), LANDMARK_COUNT, 2), np.float32)
        self._hard_negatives: list[np.ndarray] = []
        self._set_sampling(SamplingConfig())

    def copy_with_sampling(
        self, sampling: SamplingConfig, annotation_bias_px: np.ndarray | None, hard_negatives: list[np.ndarray]
    ) -> Augmenter:
        """Return an augmenter over the same faces with another distribution.

        Args:
            sampling: The new distribution.
            annotation_bias_px: (faces, 68, 2) offsets to subtract from the labels, if any.
            hard_negatives: Square crops to use among the negatives.
        """
        augmenter = copy.copy(self)
        augmenter._hard_negatives = hard_negatives
        augmenter._set_sampling(sampling)
        if annotation_bias_px is not None:
            augmenter._annotation_bias_px = annotation_bias_px
        return augmenter

    def sample_face(self, rng: np.random.Generator) -> Sample:
        """Return a random augmented face."""
        return self.render_sample(self.sample_pose(rng), rng)

    def sample_negative(self, rng: np.random.Generator) -> Sample:
        """Return a plausible shape on an image that has no face, or whose face is rolled far from the shape."""
        size_px = int(_IMAGE_SIZE_RATIO * sample_log_uniform(rng, *_FACE_SIZE_RANGE_PX))
        points = self.sample_pose(rng).points
        points = _apply_affine(points, _sample_affine(points, size_px, rng))
        selector = rng.random()
        should_degrade = True
        if selector < _ROTATED_FACE_FRACTION:
            image = self._render_rotated_face(points, size_px, rng)
            should_degrade = rng.random() >= 0.3
        elif selector < _ROTATED_FACE_FRACTION + _FACE_LIKE_OBJECT_FRACTION:
            image = self.negative_sampler.sample_crop(size_px, rng)
            draw_face_like_object(image, rng)
        elif selector > 1 - _ANIMAL_FRACTION:
            image = self.negative_sampler.sample_crop(size_px, rng)
            draw_animal_face(image, points, rng)
        elif self._hard_negatives and rng.random() < self._sampling.hard_negative_fraction:
            crop = self._hard_negatives[rng.integers(len(self._hard_negatives))]
            image = resize_square(flip_randomly(crop, rng), size_px)
            should_degrade = rng.random() >= 0.5
        else:
            image = self.negative_sampler.sample_crop(size_px, rng)
        if should_degrade:
            image = degrade_image(image, size_px / _IMAGE_SIZE_RATIO, rng)
        all_false = np.zeros(LANDMARK_COUNT, bool)
        return Sample(image, points, labeled=all_false, visible=all_false)

    def sample_pose(self, rng: np.random.Generator) -> PoseSample:
        """Choose a face, its head rotation and its expression, without rendering them."""
        face_index = self._sample_face_index(rng)
        is_mirrored = rng.random() < 0.5
        unaugmented_fraction = self._sampling.unaugmented_fraction
        is_unaugmented = unaugmented_fraction > 0 and rng.random() < unaugmented_fraction
        if is_unaugmented:
            return self._get_source_pose(face_index, is_mirrored, is_unaugmented=True)

        mesh = self._meshes[face_index]
        is_rotated = rng.random() < _ROTATION_PROBABILITY
        can_move_mouth = self._is_mouth_uncovered[face_index] and self.faces[face_index].labeled[INNER_LIPS[0] :].all()
        expression = expressions.sample_expression(
            mesh.vertices, mesh.axes, self._are_eyes_uncovered[face_index], bool(can_move_mouth), rng
        )
        if not is_rotated and expression.displacements is None:
            return self._get_source_pose(face_index, is_mirrored, is_unaugmented=False)
        yaw_deg, pitch_deg = _sample_rotation_deg(self._yaws_deg[face_index], rng) if is_rotated else (0.0, 0.0)
        vertices, points_3d, rotation = mesh.apply_pose(yaw_deg, pitch_deg, displacements=expression.displacements)
        return PoseSample(face_index, vertices, points_3d, rotation, is_mirrored, expression)

    def sample_rigid_pose(self, face_index: int, rng: np.random.Generator) -> PoseSample:
        """Choose a head rotation for `faces[face_index]` that preserves its expression, without rendering it."""
        is_mirrored = rng.random() < 0.5
        if rng.random() >= _ROTATION_PROBABILITY:
            return self._get_source_pose(face_index, is_mirrored, is_unaugmented=False)
        posed_mesh = self._meshes[face_index].apply_pose(*_sample_rotation_deg(self._yaws_deg[face_index], rng))
        return PoseSample(face_index, *posed_mesh, is_mirrored)

    def list_unaugmented_poses(self) -> list[PoseSample]:
        """Return each face in its source pose, unmirrored and mirrored, with no roll or shear."""
        return [
            replace(self._get_source_pose(face_index, is_mirrored, is_unaugmented=True), distortion_scale=0)
            for face_index in range(len(self.faces))
            for is_mirrored in (False, True)
        ]

    def render_sample(self, pose: PoseSample, rng: np.random.Generator) -> Sample:
        """Render `pose` at a random size and roll, with random occlusion and photometric changes if it allows them."""
        face, mesh = self.faces[pose.face_index], self._meshes[pose.face_index]
        face_size_range_px = _UNAUGMENTED_FACE_SIZE_RANGE_PX if pose.is_unaugmented else _FACE_SIZE_RANGE_PX
        size_px = int(_IMAGE_SIZE_RATIO * sample_log_uniform(rng, *face_size_range_px))
        affine = _sample_affine(pose.points_3d[:, :2], size_px, rng, pose.is_mirrored, pose.distortion_scale)
        points = _apply_affine(pose.points_3d[:, :2] - self._annotation_bias_px[pose.face_index], affine)
        columns, rows = np.rint(points).astype(int).clip(0, size_px - 1).T
        visible = face.visible.astype(np.float32)

        source_image = self._images[pose.face_index]
        if pose.vertices is None:
            image = warp_antialiased(source_image, affine, size_px, _MIN_WARP_SCALE)
        else:
            image, depths = _warp_mesh(source_image, mesh, pose.vertices, affine, size_px)
            tolerance_px = _SELF_OCCLUSION_DEPTH_RATIO * np.ptp(face.points, axis=0).max()
            visible *= depths[rows, columns] < pose.points_3d[:, 2] + tolerance_px

        if not pose.is_unaugmented:
            head = ProjectedHead(pose.points_3d, mesh.axes @ pose.rotation.T, affine)
            paint_expression(image, head, pose.expression, rng)
            visible *= self._add_occlusions(image, pose, head, rng)
            image = degrade_image(image, size_px / _IMAGE_SIZE_RATIO, rng)

        order = MIRROR_INDICES if pose.is_mirrored else slice(None)
        return Sample(image, points[order], face.labeled[order], visible[order])

    def _add_occlusions(
        self, image: np.ndarray, pose: PoseSample, head: ProjectedHead, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw random occlusions on `image`, and return a mask of the landmarks that they leave visible."""
        size_px, points = len(image), head.points
        columns, rows = np.rint(points).astype(int).clip(0, size_px - 1).T
        is_visible = np.ones(LANDMARK_COUNT, bool)
        can_add_mask = self._is_mouth_uncovered[pose.face_index] and not pose.expression.is_yawning
        if can_add_mask and rng.random() < _FACE_MASK_PROBABILITY:
            is_visible &= add_face_mask(image, head, self.negative_sampler, rng)[rows, columns] < 0.5
        elif self._is_mouth_uncovered[pose.face_index] and rng.random() < _MOUTH_OBJECT_PROBABILITY:
            is_visible &= add_mouth_object(image, head, rng)[rows, columns] < 0.5
        can_add_covering = self._are_eyes_uncovered[pose.face_index] and head.axes[2, 2] > _MIN_COVERED_FRONTALITY
        if can_add_covering and rng.random() < _HEAD_COVERING_PROBABILITY:
            is_visible &= add_head_covering(image, head, self.negative_sampler, rng)[rows, columns] < 0.5
        elif self._are_eyes_uncovered[pose.face_index] and rng.random() < _GLASSES_PROBABILITY:
            is_visible &= add_glasses(image, head, self.negative_sampler, rng)[rows, columns] < 0.8
        if rng.random() < _OCCLUDER_PROBABILITY:
            texture = self.negative_sampler.sample_crop(size_px, rng)
            is_visible &= occlusion.add_occluder(image, texture, rng)[rows, columns] < 0.5
        if rng.random() < _TRUNCATION_PROBABILITY:
            is_visible &= occlusion.truncate_at_border(image, points, rng)
        return is_visible

    def _render_rotated_face(self, points: np.ndarray, size_px: int, rng: np.random.Generator) -> np.ndarray:
        """Return a face at the position of `points`, but rolled too far from them for the cascade to recover."""
        face_index = self._sample_face_index(rng)
        source_points = self.faces[face_index].points
        selector = rng.random()
        roll_deg = rng.normal(180, 12) if selector < 0.7 else rng.uniform(_MIN_NEGATIVE_ROLL_DEG, 180)
        cos, sin, *_ = align_shape(points, source_points - source_points.mean(axis=0))[0]
        roll_rad = np.arctan2(sin, cos) + np.radians(roll_deg) * (1 if rng.random() < 0.5 else -1)
        affine = _compute_centering_affine(source_points, size_px, _create_rotation(roll_rad))
        if selector < 0.45:  # with the eyes aligned, the forehead of an upside-down face resembles a mask
            affine[:, 2] += points[EYES].mean(axis=0) - _apply_affine(source_points[EYES], affine).mean(axis=0)
        image = warp_antialiased(self._images[face_index], affine, size_px, _MIN_WARP_SCALE)
        if rng.random() < _COVERED_ROTATED_FRACTION:
            mesh = self._meshes[face_index]
            head = ProjectedHead(mesh.vertices[:LANDMARK_COUNT], mesh.axes, affine)
            add_head_covering(image, head, self.negative_sampler, rng)
        return image

    def _sample_face_index(self, rng: np.random.Generator) -> int:
        return min(int(np.searchsorted(self._cumulative_weights, rng.random())), len(self.faces) - 1)

    def _set_sampling(self, sampling: SamplingConfig) -> None:
        weights = 1 + np.clip((np.abs(self._yaws_deg) - 25) / 15, 0, 2)  # oversamples profiles, which are rare
        weights *= [sampling.pseudo_label_weight if face.is_pseudo_labeled else 1 for face in self.faces]
        weights *= [face.sampling_weight for face in self.faces]
        self._sampling = sampling
        self._cumulative_weights = np.cumsum(weights) / weights.sum()

    def _get_source_pose(self, face_index: int, is_mirrored: bool, is_unaugmented: bool) -> PoseSample:
        points_3d = self._meshes[face_index].vertices[:LANDMARK_COUNT]
        return PoseSample(face_index, None, points_3d, _NO_ROTATION, is_mirrored, is_unaugmented=is_unaugmented)


def _build_face_mesh(depth_regressor: DepthRegressor, face: LabeledFace) -> HeadMesh:
    points = expressions.join_closed_lips(face.points)
    return build_mesh(points, face.labeled, depth_regressor.predict_landmarks_3d(face.points))


def _is_uncovered(face: LabeledFace, landmark_indices: list[int]) -> bool:
    """Return whether no object, such as a mask or sunglasses, hides those of `landmark_indices` that are labeled."""
    visible = face.visible[landmark_indices][face.labeled[landmark_indices]]
    return bool(len(visible) and visible.mean() >= _MIN_UNCOVERED_VISIBILITY)


def _sample_rotation_deg(source_yaw_deg: float, rng: np.random.Generator) -> tuple[float, float]:
    """Return the added yaw and pitch. Yaw mostly grows in magnitude: reducing it would expose skin with no texture."""
    max_added_yaw_deg = np.clip(_MAX_AUGMENTED_YAW_DEG - abs(source_yaw_deg), 5, 38)
    yaw_deg = np.copysign(1, source_yaw_deg) * rng.uniform(-6, max_added_yaw_deg)
    if rng.random() < _STEEP_PITCH_PROBABILITY:
        return yaw_deg, rng.uniform(*_STEEP_PITCH_RANGE_DEG)
    return yaw_deg, float(np.clip(rng.normal(0, 15), -30, 30))


def _sample_affine(
    points: np.ndarray, size_px: int, rng: np.random.Generator, is_mirrored: bool = False, distortion_scale: float = 1.0
) -> np.ndarray:
    """Return a transform that centers `points` in a square of `size_px`, with random roll and slight shear."""
    roll_rad = distortion_scale * rng.normal(0, 0.2 if rng.random() < 0.85 else 0.45)
    shear = np.eye(2) + distortion_scale * rng.normal(0, 0.035, (2, 2))
    linear = _create_rotation(roll_rad) @ shear * (-1 if is_mirrored else 1, 1)
    return _compute_centering_affine(points, size_px, linear)


def _create_rotation(roll_rad: float) -> np.ndarray:
    return np.array([[np.cos(roll_rad), -np.sin(roll_rad)], [np.sin(roll_rad), np.cos(roll_rad)]])


def _compute_centering_affine(points: np.ndarray, size_px: int, linear: np.ndarray) -> np.ndarray:
    """Return the (2, 2) `linear`, with the scale and translation that center `points` in a square of `size_px`."""
    x, y, face_size_px = get_center_and_size(compute_bounding_box(points))
    linear = linear * size_px / _IMAGE_SIZE_RATIO / face_size_px
    return np.c_[linear, size_px / 2 - linear @ (x, y)]


def _apply_affine(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return (points @ affine[:, :2].T + affine[:, 2]).astype(np.float32)


def _warp_mesh(
    image: np.ndarray, mesh: HeadMesh, posed_vertices: np.ndarray, affine: np.ndarray, size_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `image` warped from `mesh` to `posed_vertices` and then by `affine`, and the depth at each pixel."""
    image, _, level = select_pyramid_level(image, affine, _MIN_WARP_SCALE)
    source_vertices = mesh.vertices[:, :2]
    for _ in range(level):
        source_vertices = (source_vertices - 0.5) / 2
    target_vertices = np.c_[_apply_affine(posed_vertices[:, :2], affine), posed_vertices[:, 2]]
    x, y, depths = rasterize_mesh(np.ascontiguousarray(source_vertices), target_vertices, mesh.triangles, size_px)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), depths
