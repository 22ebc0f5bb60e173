import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mvface
from mvface.tracking.signature import FaceView, ViewGallery


def make_view(models, image):
    return FaceView(models.aligner.initialize_fit(image, mvface.fit(image)[0].box))


def test_signature_is_robust_to_exposure_and_expression_and_rejects_other_texture(models, demo_images):
    portrait = demo_images[0]
    view = make_view(models, portrait)

    def compute_distance(other):
        return min(ViewGallery(view, models.signature_basis).compute_distances(other))

    assert compute_distance(view) == pytest.approx(0, abs=1e-4)
    assert compute_distance(make_view(models, portrait // 2)) < 0.1
    assert compute_distance(make_view(models, demo_images[15])) < 0.3  # in a blink
    noise = np.random.default_rng(0).integers(0, 256, portrait.shape, np.uint8)
    assert compute_distance(FaceView(models.aligner.initialize_fit(noise, (250, 150, 390, 290)))) > 0.8


@pytest.mark.parametrize("box", [(-200, -200, 5, 5), (10, 10, 12, 12), (-500, -500, 900, 900)])
def test_signature_of_a_degenerate_fit_is_finite(models, box):
    view = FaceView(models.aligner.initialize_fit(np.zeros((64, 64), np.uint8), box))
    assert np.isfinite(view.compute_signature(models.signature_basis)).all()


class IndexedView(int):
    """Its distance from view 0 is its index."""

    def compute_signature(self, basis):
        return np.array([1 - self])


@given(st.integers(1, 3000))
def test_gallery_is_bounded_and_covers_the_whole_time_in_view(view_count):
    gallery = ViewGallery(IndexedView(0), None)
    for index in range(1, view_count):
        gallery.add_view(IndexedView(index))
    indices = sorted(gallery.compute_distances(IndexedView(0)))
    assert len(indices) <= 29 and (indices[0], indices[-1]) == (0, view_count - 1)
    assert np.diff(indices).max(initial=0) <= max(view_count / 8, 1)
