import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT, PatchLayout, sample_patches
from mvface.imaging.pyramid import build_pyramid
from mvface.imaging.resize import halve_image

MEMORY_LAYOUTS = {
    "BGR": lambda image: image,
    "gray": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "BGRA": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    "view of RGB": lambda image: image[..., ::-1].copy()[..., ::-1],
    "bottom-up": lambda image: image[::-1].copy()[::-1],
    "column-major gray": lambda image: np.asfortranarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
}


@given(st.floats(40, 900), st.floats(-3, 3), st.sampled_from([28, 60, 96]), st.booleans(), st.booleans())
def test_warp_crop_maps_image_feature_to_its_point(face_px, angle, width_px, skip_rows, is_mirrored):
    params = np.float32([face_px * np.cos(angle), face_px * np.sin(angle), 500.3, 480.8])
    blob_center = complex(*params[:2]) * (0.2 - 0.1j) + complex(*params[2:])
    rows, columns = np.ogrid[:1000, :1001]
    image = 250 * np.exp(-((columns - blob_center.real) ** 2 + (rows - blob_center.imag) ** 2) / (0.08 * face_px) ** 2)
    roi, sign = FaceRoi(image.astype(np.uint8), params, 1.0, skip_rows), 1
    if is_mirrored:
        roi, sign = roi.mirror(), -1
    crop, points = roi.warp_crop(
        params * np.float32([1, sign, sign, 1]), np.float32([(0.2 * sign, -0.1)]), width_px, 20
    )
    centroid = (np.indices(crop.shape) * crop).sum(axis=(1, 2))[::-1] / crop.sum()
    assert centroid == pytest.approx(points[0], abs=0.1)


@given(st.sampled_from(list(MEMORY_LAYOUTS)), st.sampled_from([1, 2, 4, 6]), st.booleans(), st.integers(2, 50))
def test_pyramid_averages_gray_pixels_in_any_memory_layout(layout, step, skip_rows, columns):
    image = np.random.default_rng(0).integers(0, 256, (3 + 9 * step, 5 + columns * step, 3), np.uint8)
    gray, offsets = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[3:, 5:].astype(int), [(step - 1) // 2, step // 2]
    taps = [gray[y::step, x::step] for y in (offsets[:1] * 2 if skip_rows else offsets) for x in offsets]
    pyramid = build_pyramid(MEMORY_LAYOUTS[layout](image), (5, 3, columns, 9, step), 2, skip_rows)
    assert np.array_equal(pyramid[:9, :columns], (sum(taps) + 2) // 4)
    assert np.array_equal(pyramid[9:13, : columns // 2], halve_image(pyramid[:9, :columns]))


def test_patches_are_invariant_to_brightness_and_contrast(models):
    image = np.random.default_rng(0).integers(0, 128, (200, 200), np.uint8)
    params = models.shape.initialize_from_box((50, 50, 150, 150))
    patches = DEFAULT_PATCH_LAYOUT.allocate_patches(68, 2)
    for index, variant in enumerate((image + 100, image * 2)):
        roi = FaceRoi(variant, params, 1.0)
        sample_patches(roi, params, models.shape.mean, 96, DEFAULT_PATCH_LAYOUT, patches, index)
    assert np.abs(patches[:, 0].astype(int) - patches[:, 1]).max() <= 3
    assert (patches.mean(), patches.std()) == pytest.approx((128, 32), abs=1.5)


def test_unfolded_patches_equal_sliding_windows(models, portrait):
    params = models.shape.initialize_from_box((240, 140, 400, 300))
    layouts = DEFAULT_PATCH_LAYOUT, PatchLayout(16, 16)
    unfolded, whole = (layout.allocate_patches(68) for layout in layouts)
    for layout, out in zip(layouts, (unfolded, whole), strict=True):
        sample_patches(FaceRoi(portrait, params, 1.0), params, models.shape.mean, 96, layout, out)
    expected = np.lib.stride_tricks.sliding_window_view(whole.reshape(68, 16, 16), (6, 6), axis=(1, 2))[:, ::5, ::5]
    assert np.array_equal(unfolded.ravel(), expected.ravel())
