"""Synthetic cloth and surgical masks: a textured 3D surface from cheek to cheek, and its straps."""

import cv2
import numpy as np

from mvface.geometry.landmarks import CHIN, JAW, NOSE_BASE, NOSE_BRIDGE, NOSE_TIP, OUTER_LIPS
from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.mesh_warp import BACKGROUND_DEPTH, rasterize_mesh
from mvface.training.augmentation.negative_sampler import NegativeSampler

_TEXTURE_SIZE_PX = 80
_ROW_COUNT, _COLUMN_COUNT = 5, 11  # of the surface's vertices
_SUBNASALE = NOSE_BASE[len(NOSE_BASE) // 2]
_UPPER_LIP, _LOWER_LIP = OUTER_LIPS[3], OUTER_LIPS[9]

_VERTEX_INDICES = np.arange(_ROW_COUNT * _COLUMN_COUNT).reshape(_ROW_COUNT, _COLUMN_COUNT)
_TRIANGLES = (
    _VERTEX_INDICES[:-1, :-1].reshape(-1, 1) + np.array([0, 1, _COLUMN_COUNT, 1, _COLUMN_COUNT, _COLUMN_COUNT + 1])
).reshape(-1, 3)
_TEXTURE_VERTICES = (_TEXTURE_SIZE_PX - 1) * np.stack(
    np.meshgrid(np.linspace(0, 1, _COLUMN_COUNT), np.linspace(0, 1, _ROW_COUNT)), axis=2
).reshape(-1, 2)
# Texture coordinates: `_U` runs from -1 to 1 across the face, and `_V` from 0 at the top to 1.
_U = np.linspace(-1, 1, _TEXTURE_SIZE_PX, dtype=np.float32)[None]
_V = np.linspace(0, 1, _TEXTURE_SIZE_PX, dtype=np.float32)[:, None]


def add_face_mask(
    image: np.ndarray, head: ProjectedHead, negative_sampler: NegativeSampler, rng: np.random.Generator
) -> np.ndarray:
    """Draw a mask on `head` in the square `image`. Returns the opacity at each pixel, without the straps."""
    surface = _sample_surface(head, rng)
    projected = head.project_points(surface)
    skin_intensity = float(drawing.sample_intensities(image, head.points[list(NOSE_BRIDGE)]).mean())
    intensity = _sample_cloth_intensity(skin_intensity, rng)

    strap_intensity = intensity if rng.random() < 0.7 else _sample_cloth_intensity(skin_intensity, rng)
    strap_width_px = rng.uniform(0.01, 0.04) * head.eye_distance_px
    lateral, down, forward = head.axes
    for column, side, ear_top, ear_bottom in ((0, -1, JAW[0], JAW[2]), (-1, 1, JAW[-1], JAW[-3])):
        if side * lateral[2] > -0.2:  # the head hides the far straps
            ears = head.points_3d[[ear_top, ear_bottom]] + head.eye_distance * (0.05 * down - 0.15 * forward)
            for corner, ear in zip(projected[[0, -2], column], head.project_points(ears), strict=True):
                drawing.draw_polyline(image, np.array([corner, ear]), strap_intensity, strap_width_px)

    region, origin = drawing.crop_around_points(image, projected.reshape(-1, 2), 2)
    vertices = np.c_[projected.reshape(-1, 2) - origin, surface[..., 2].ravel()]
    height, width = region.shape
    x, y, depths = rasterize_mesh(_TEXTURE_VERTICES, vertices, _TRIANGLES, max(height, width))[:, :height, :width]
    cloth = cv2.remap(sample_cloth_texture(intensity, negative_sampler, rng), x, y, cv2.INTER_LINEAR)
    is_covered = depths > BACKGROUND_DEPTH
    opacity = np.zeros(image.shape, np.float32)
    opacity[origin[1] :, origin[0] :][:height, :width] = drawing.blend_overlay(
        region, np.where(is_covered, cloth, region), is_covered.astype(np.float32)
    )
    return opacity


def _sample_surface(head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Return (rows, columns, 3) vertices. Each row is two quarter ellipses, from the midline to the jaw."""
    points, unit = head.points_3d, head.eye_distance
    lateral, down, forward = head.axes
    chin = points[CHIN] + unit * (0.05 * forward - 0.03 * down)
    under_chin = points[CHIN] + unit * (rng.uniform(0.04, 0.2) * down - 0.1 * forward)
    selector = rng.random()
    if selector < 0.85:  # over the nose
        top = _interpolate_rows(points[list(NOSE_BRIDGE)], rng.uniform(0.4, 2.3)) + 0.02 * unit * forward
        second = points[NOSE_TIP] + unit * (rng.uniform(0.03, 0.1) * forward + 0.04 * down)
        top_jaw_position = rng.uniform(0.8, 2.3)
    elif selector < 0.95:  # below the nose
        top = points[_SUBNASALE] + rng.uniform(0, 0.5) * (points[_UPPER_LIP] - points[_SUBNASALE])
        second = points[_UPPER_LIP] + unit * (0.06 * forward + 0.05 * down)
        top_jaw_position = rng.uniform(2, 3)
    else:  # on the chin
        top = points[_LOWER_LIP] + 0.03 * unit * down
        second = (2 * top + chin) / 3
        under_chin += 0.12 * unit * down
        top_jaw_position = rng.uniform(3, 4)
    third = (second + chin) / 2 + rng.uniform(0.03, 0.14) * unit * forward
    midline = np.array([top, second, third, chin, under_chin])[:, None]

    jaw_positions = np.linspace(top_jaw_position, rng.uniform(4.8, 6), _ROW_COUNT)
    margins = unit * rng.uniform(0.02, 0.08) * np.linspace(0.3, 1.2, _ROW_COUNT)[:, None]
    # The cloth ends before the ears in its upper rows, and wraps around the jaw in its lower rows.
    max_angles_rad = np.radians(np.linspace(rng.uniform(62, 90), 90, _ROW_COUNT))
    angles_rad = (max_angles_rad[:, None] * np.linspace(0, 1, _COLUMN_COUNT // 2 + 1))[..., None]
    sines, versines = np.sin(angles_rad), 1 - np.cos(angles_rad)
    # The top edge descends steeply beside the nose, and the bottom edge follows the jaw.
    vertical_weights = np.concatenate([sines[:1] ** rng.uniform(0.7, 1.6), sines[1:-1] ** 2, sines[-1:] ** 3])
    halves = []
    for side, jaw in ((-1, JAW[: CHIN + 1]), (1, JAW[: CHIN - 1 : -1])):
        ends = _interpolate_rows(points[list(jaw)], jaw_positions) + margins * (side * lateral + 0.6 * down)
        across, below, ahead = np.moveaxis((ends[:, None] - midline) @ head.axes.T, 2, 0)[..., None]
        halves.append(midline + across * sines * lateral + below * vertical_weights * down + ahead * versines * forward)
    return np.concatenate([halves[0][:, :0:-1], halves[1]], axis=1)


def _interpolate_rows(rows: np.ndarray, positions: float | np.ndarray) -> np.ndarray:
    """Return `rows` at the fractional indices `positions`."""
    return (1 - np.abs(np.subtract.outer(positions, np.arange(len(rows))))).clip(0) @ rows


def _sample_cloth_intensity(skin_intensity: float, rng: np.random.Generator) -> float:
    selector = rng.random()
    if selector < 0.3:
        return rng.uniform(8, 50)
    if selector < 0.75:
        return min(skin_intensity * rng.uniform(1, 1.5) + 25, 245)
    return rng.uniform(50, 190)


def sample_cloth_texture(intensity: float, negative_sampler: NegativeSampler, rng: np.random.Generator) -> np.ndarray:
    """Return a square of cloth of about `intensity`, with a random print, folds and shading."""
    albedo = np.full((_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX), intensity, np.float32)
    selector = rng.random()
    if selector < 0.12:
        albedo += rng.uniform(0.4, 1) * (negative_sampler.sample_crop(_TEXTURE_SIZE_PX, rng) - albedo)
    elif selector < 0.27:
        albedo[_sample_pattern(rng)] = rng.uniform(10, 240)
    elif selector < 0.39:  # a valve or a logo
        x, y = (rng.uniform(0.25, 0.75, 2) * _TEXTURE_SIZE_PX).astype(int).tolist()
        cv2.circle(albedo, (x, y), int(rng.integers(4, 10)), rng.uniform(10, 240), int(rng.choice([cv2.FILLED, 2])))

    shading = 1 + rng.uniform(0.02, 0.09) * drawing.sample_smooth_noise(albedo.shape, int(rng.integers(3, 9)), rng)
    shading *= 1 - rng.uniform(0, 0.3) * _U**2 + rng.normal(0, 0.12) * _U
    shading *= 1 - rng.uniform(0, 0.4) * _V**2
    if rng.random() < 0.55:  # pleats
        phases = (_V + rng.uniform(-0.12, 0.12) * _U**2) * rng.uniform(3.5, 7) + rng.random()
        shading *= 1 - rng.uniform(0.08, 0.35) * (phases % 1) ** 3 * (_V > 0.15)
    elif rng.random() < 0.6:  # a center seam between two panels
        shading *= 1 + rng.normal(0, 0.08) * np.sign(_U) - rng.uniform(0, 0.25) * (np.abs(_U) < 0.03)
    shading *= 1 + rng.normal(0, 0.12) * ((np.abs(_U) > 0.92) | (np.abs(_V - 0.5) > 0.45))  # the hem
    return drawing.convert_to_uint8((albedo + 10) * shading - 5)


def _sample_pattern(rng: np.random.Generator) -> np.ndarray:
    """Return a boolean texture of stripes, checks, dots or irregular spots."""
    angle_rad, frequency = rng.uniform(0, np.pi), rng.uniform(12, 40)
    cos, sin = frequency * np.cos(angle_rad), frequency * np.sin(angle_rad)
    first, second = np.sin(cos * _U + 1.5 * sin * _V), np.sin(1.5 * cos * _V - sin * _U)
    spots = drawing.sample_smooth_noise(first.shape, int(frequency / 1.5), rng)
    return (first, first * second, first + second - 0.8, spots)[rng.integers(4)] > rng.uniform(0, 0.6)
