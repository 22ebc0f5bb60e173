"""Labeled eye tiles: crops like the engine's, with a margin and a higher resolution for augmentation.

Every tile shows a right eye, so a left eye's pixels and labels are mirrored. Positions are in millimeters from the
tile's center, and directions are in camera axes that are rotated and mirrored with the tile.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mvface.alignment.cascade import Fit
from mvface.attributes.eye_network import CLOSED, EYE_CONTOURS, OPEN, UNREADABLE
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import Box
from mvface.geometry.rotation import euler_to_matrix
from mvface.imaging.eye_crops import MIRROR_SIGNS, EyeCropper, get_eye_center
from mvface.model_bundle import ModelBundle
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import LabeledFace, read_gray
from mvface.training.geometry.transforms import to_model_frame

TILE_SIZE_PX = 64
TILE_MM_PER_PX = 0.8
TILE_CENTER_PX = (TILE_SIZE_PX - 1) / 2
# NaN stands for a missing label.
TILE_DTYPE = np.dtype(
    [
        ("pixels", np.uint8, (TILE_SIZE_PX, TILE_SIZE_PX)),
        ("source", "U16"),  # a `DatasetName`, or another name for a set of eyes without faces
        ("person", np.int32),  # within `source`; 0 if unknown
        ("head_rotation", np.float32, (3, 3)),  # as the pose model estimates it
        ("nominal_yaw_deg", np.float32),  # of Columbia's chin rest
        ("contour_mm", np.float32, (6, 2)),  # the fitted landmarks, clockwise from the outer corner
        ("state", np.float32, 3),  # class probabilities
        ("gap_mm", np.float32),
        ("iris_mm", np.float32, 2),
        ("gaze_axis", np.float32, 3),  # as from `angles_to_axis`
    ]
)
STATE_LABELS = np.eye(3, dtype=np.float32)  # indexed by class

_CROPPER = EyeCropper(TILE_SIZE_PX, TILE_SIZE_PX, TILE_MM_PER_PX)
_GAP_RANGE_MM = (1.0, 2.8)  # from closed to open; a squint is open
_MIN_FITTED_OPEN_GAP_MM = 3.5  # a narrower eye without a label may be closed, and is not used
_LID_LABEL_RELIABILITY = 0.92  # they are model-labelled, and give both eyes one state
_MIN_FACE_CONFIDENCE = 0.5
_MIN_VISIBLE_CONFIDENCE, _MAX_OCCLUDED_CONFIDENCE = 0.8, 0.15
_MAX_IRIS_OFFSET_MM = 12.0


@dataclass(frozen=True)
class EyeAnnotation:
    """A face, with whichever labels of its eyes are known.

    Attributes:
        path: The image or video file.
        box: The approximate box of the landmarks.
        source: The dataset.
        gray: The image, if it is already decoded.
        person: The subject's id in the dataset.
        labeled_face: Human-labeled landmarks.
        state: The class of both eyes.
        iris_centers: (2, 2) pixels, the right eye first; NaN where unknown.
        gaze_axis: The gaze in camera axes, as from `angles_to_axis`.
        nominal_yaw_deg: The angle of Columbia's chin rest.
    """

    path: Path
    box: Box
    source: DatasetName
    gray: np.ndarray | None = None
    person: int = 0
    labeled_face: LabeledFace | None = None
    state: int | None = None
    iris_centers: np.ndarray | None = None
    gaze_axis: tuple[float, float, float] | None = None
    nominal_yaw_deg: float = math.nan

    def load_gray_image(self) -> np.ndarray:
        """Return the grayscale image, from `gray` or the file."""
        return read_gray(self.path) if self.gray is None else self.gray


def allocate_tiles(count: int, source: str) -> np.ndarray:
    """Return `count` frontal tiles of `source` without labels."""
    tiles = np.zeros(count, TILE_DTYPE)
    tiles["source"], tiles["head_rotation"] = source, np.eye(3)
    for name in ("nominal_yaw_deg", "contour_mm", "state", "gap_mm", "iris_mm", "gaze_axis"):
        tiles[name] = np.nan
    return tiles


def blend_state_labels(openness: float) -> np.ndarray:
    """Return the class probabilities of a visible eye that is open with the probability `openness`."""
    return openness * STATE_LABELS[OPEN] + (1 - openness) * STATE_LABELS[CLOSED]


def resize_to_tile(crop: np.ndarray, width_mm: float) -> np.ndarray:
    """Return the tile pixels for a square `crop` that is centered on an eye and `width_mm` wide."""
    scale = width_mm / len(crop) / TILE_MM_PER_PX
    offset_px = TILE_CENTER_PX - scale * (len(crop) - 1) / 2
    affine = np.array([[scale, 0, offset_px], [0, scale, offset_px]])
    return cv2.warpAffine(crop, affine, (TILE_SIZE_PX, TILE_SIZE_PX), borderMode=cv2.BORDER_REPLICATE)


def fit_annotation(annotation: EyeAnnotation, gray: np.ndarray, models: ModelBundle) -> Fit:
    """Fit the face of `annotation` in `gray`. Where the cascade fails, its labeled landmarks stand in, if any."""
    fit, face = models.aligner.initialize_fit(gray, annotation.box), annotation.labeled_face
    if fit.confidence >= _MIN_FACE_CONFIDENCE or face is None:
        return fit
    fit = fit.replace_params(models.shape, models.shape.project_points(face.points))
    return fit._replace(confidence=1.0, point_confidence=face.visible.astype(np.float32))


def extract_tiles(annotation: EyeAnnotation, gray: np.ndarray, models: ModelBundle) -> np.ndarray:
    """Fit the face of `annotation` in `gray`, and return the tiles of both eyes, or none if the fit fails."""
    fit = fit_annotation(annotation, gray, models)
    if fit.confidence < _MIN_FACE_CONFIDENCE:
        return allocate_tiles(0, annotation.source)
    pose, _, mm_per_unit = models.pose.estimate_pose(fit, CameraIntrinsics.from_image(gray, None))
    tiles = allocate_tiles(2, annotation.source)
    _CROPPER.crop_eyes(gray, fit.roi, fit.params, fit.model_points, mm_per_unit, tiles["pixels"])
    derotation = euler_to_matrix((0, 0, -math.degrees(math.atan2(fit.params[1], fit.params[0]))))

    def convert_to_tile(model_points: np.ndarray, eye: int) -> np.ndarray:
        return (model_points - get_eye_center(fit.model_points, eye)) * mm_per_unit * (MIRROR_SIGNS[eye], 1)

    for eye, (tile, indices) in enumerate(zip(tiles, EYE_CONTOURS, strict=True)):
        mirror = np.diag([MIRROR_SIGNS[eye], 1, 1])
        tile["person"], tile["nominal_yaw_deg"] = annotation.person, MIRROR_SIGNS[eye] * annotation.nominal_yaw_deg
        tile["head_rotation"] = mirror @ derotation @ euler_to_matrix(pose) @ mirror
        if annotation.gaze_axis is not None:
            tile["gaze_axis"] = mirror @ derotation @ annotation.gaze_axis
        if annotation.iris_centers is not None:
            iris_mm = convert_to_tile(to_model_frame(fit.params, annotation.iris_centers), eye)[eye]
            tile["iris_mm"] = iris_mm if np.linalg.norm(iris_mm) < _MAX_IRIS_OFFSET_MM else np.nan
        confidence = fit.point_confidence[indices].mean()
        if confidence > _MIN_VISIBLE_CONFIDENCE:
            tile["contour_mm"] = convert_to_tile(fit.model_points[indices], eye)
        if (face := annotation.labeled_face) is None:
            _label_from_fit(tile, annotation, confidence)
        else:
            contour_mm = convert_to_tile(to_model_frame(fit.params, face.points[indices]), eye)
            _label_from_landmarks(tile, _compute_gap_mm(contour_mm), face.visible[indices].mean(), confidence)
    return tiles


def _compute_gap_mm(contour_mm: np.ndarray) -> float:
    return max(float(contour_mm[4:, 1].mean() - contour_mm[1:3, 1].mean()), 0.0)  # NaN is kept


def _label_from_landmarks(tile: np.void, gap_mm: float, visible_fraction: float, confidence: float) -> None:
    """Most datasets label hidden landmarks as visible, so a visible eye also needs the fit's `confidence`."""
    if visible_fraction == 0:
        tile["state"], tile["iris_mm"] = STATE_LABELS[UNREADABLE], np.nan
    elif visible_fraction == 1 and confidence > _MIN_FACE_CONFIDENCE:
        openness = np.interp(gap_mm, _GAP_RANGE_MM, (0, 1))
        tile["state"] = blend_state_labels(openness)
        tile["gap_mm"] = gap_mm


def _label_from_fit(tile: np.void, annotation: EyeAnnotation, confidence: float) -> None:
    gap_mm = _compute_gap_mm(tile["contour_mm"])
    min_open_gap_mm = _GAP_RANGE_MM[1] if np.isfinite(tile["iris_mm"]).all() else _MIN_FITTED_OPEN_GAP_MM
    if annotation.source is DatasetName.LIDS and annotation.state != UNREADABLE:
        is_open = annotation.state == OPEN
        tile["state"] = blend_state_labels(_LID_LABEL_RELIABILITY if is_open else 1 - _LID_LABEL_RELIABILITY)
        tile["gap_mm"] = np.maximum(gap_mm, _GAP_RANGE_MM[1]) if is_open else 0
    elif annotation.state == CLOSED:
        tile["state"], tile["gap_mm"] = STATE_LABELS[CLOSED], 0
    elif annotation.state == UNREADABLE:
        tile["state"] = STATE_LABELS[UNREADABLE]
    elif (annotation.state == OPEN and confidence > _MAX_OCCLUDED_CONFIDENCE) or gap_mm > min_open_gap_mm:
        tile["state"], tile["gap_mm"] = STATE_LABELS[OPEN], gap_mm
    elif annotation.source is DatasetName.SUNGLASSES and confidence < _MAX_OCCLUDED_CONFIDENCE:
        tile["state"] = STATE_LABELS[UNREADABLE]
