import numpy as np
import pytest
import skimage.data

import mvface
from mvface.tracking.identity import Appearance, Identity


@pytest.fixture(scope="module")
def get_appearance(models):
    return lambda image, box=None: Appearance.from_fit(
        models.aligner.initialize_fit(image, box or mvface.fit(image)[0].box)
    )


@pytest.fixture(scope="module")
def other_person(get_appearance, portrait):
    """A confident fit whose pixels are a texture."""
    return get_appearance(skimage.data.gravel(), mvface.fit(portrait)[0].box)._replace(is_reliable=True)


@pytest.fixture
def identity(models, get_appearance, portrait):
    return Identity(0, get_appearance(portrait), 0, models.signature_basis)


def test_person_is_verified_through_a_head_turn(identity, get_appearance, demo_images):
    for index in range(2, 60, 2):
        assert identity.verify_and_update(get_appearance(demo_images[index]), index / 30, is_abrupt=False)
    assert identity.last_seen_s == pytest.approx(58 / 30)


@pytest.mark.parametrize(("time_s", "is_abrupt"), [(0.03, False), (0.03, True), (1, False)])
def test_other_appearance_is_rejected_and_not_stored(identity, other_person, time_s, is_abrupt):
    assert not identity.verify_and_update(other_person, time_s, is_abrupt)
    assert identity.last_seen_s == 0 and identity.compute_gallery_distance(other_person) > 0.5


def test_unreliable_fit_is_tolerated_except_at_a_cut(identity, other_person):
    occluded = other_person._replace(is_reliable=False)
    assert identity.verify_and_update(occluded, 0.03, is_abrupt=False)
    assert identity.compute_gallery_distance(occluded) > 0.5
    assert not identity.verify_and_update(occluded, 0.06, is_abrupt=True)


@pytest.mark.parametrize("box", [None, (0, 0, 100, 100)])
def test_match_margin_is_positive_only_for_the_same_person(identity, get_appearance, portrait, other_person, box):
    darker = get_appearance(np.uint8(portrait * 0.6))
    assert identity.compute_match_margin(darker, box, 1) > 0 > identity.compute_match_margin(other_person, box, 1)
