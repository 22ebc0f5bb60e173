import itertools

import cv2
import numpy as np
import pytest
from support import shift_image, track_images

import mvface
from mvface.tracking.identity import Appearance, Identity
from mvface.tracking.reidentification import IdentityRegistry

BOX = (0, 0, 100, 100)
BASIS = None  # `FixedView` ignores it


@pytest.fixture(scope="module")
def other_person(portrait):
    """At the same position, so that only appearance differs: mirrored, with a darker forehead and chin."""
    rows, columns = np.ogrid[:480, :640]
    gain = np.interp(columns, (250, 390), (1.2, 0.35)) * np.interp(rows, (140, 170, 225, 245), (0.4, 1, 1, 0.35))
    return (portrait[:, ::-1] * gain[..., None]).clip(0, 255).astype(np.uint8)


def list_id_runs(images, **settings):
    ids_by_frame = ([face.id for face in faces] for faces in track_images(images, **settings))
    return [ids for ids, _ in itertools.groupby(ids_by_frame)]


@pytest.mark.parametrize(("live", "expected_id"), [(False, 0), (True, 1)])
def test_id_persists_after_two_seconds_and_after_four_unless_live(portrait, live, expected_id):
    blank = np.zeros_like(portrait)
    images = [portrait] * 3 + [blank] * 60 + [shift_image(portrait, -200)] * 3 + [blank] * 120 + [portrait] * 3
    assert list_id_runs(images, live=live) == [[0], [], [0], [], [expected_id]]


@pytest.mark.parametrize("absent_frame_count", [30, 31, 32])
def test_face_is_reidentified_within_three_frames_after_one_second(portrait, absent_frame_count):
    assert list_id_runs([portrait] * 3 + [portrait * 0] * absent_frame_count + [portrait] * 3) == [[0], [], [0]]


def test_id_is_not_transferred_to_other_person_at_same_position(portrait, other_person):
    assert list_id_runs([portrait] * 3 + [other_person] * 3 + [portrait] * 3) == [[0], [1], [0]]
    assert list_id_runs([portrait] * 3 + [portrait * 0] + [other_person] * 3) == [[0], [], [1]]


@pytest.mark.parametrize("is_first_id_occluded", [True, False])
def test_ids_persist_through_crossing(portrait, other_person, is_first_id_occluded):
    mask = np.zeros(portrait.shape, np.uint8)
    cv2.ellipse(mask, ((320, 190), (210, 290), 0), (1, 1, 1), -1)
    back, front = (portrait, other_person) if is_first_id_occluded else (other_person, portrait)
    images = [
        np.where(shift_image(mask, -shift), shift_image(front, -shift), shift_image(back * mask, shift))
        for shift in range(-190, 191, 8)
    ]
    first, *_, last = track_images(images, max_faces=2)
    assert [face.id for face in last] == [0, 1]
    assert [face.box[0] < 250 for face in last] == [face.box[0] > 250 for face in first]


@pytest.mark.parametrize(("dropped_count", "expected_id"), [(2, 0), (0, 1)])
def test_jump_of_a_blurred_face_keeps_its_id_only_after_dropped_frames(portrait, dropped_count, expected_id):
    head = cv2.resize(portrait, (213, 160), interpolation=cv2.INTER_AREA)[:130, 60:150]
    kernel = np.eye(7) / 7
    tracker, ids = mvface.Tracker(live=True), []
    for index, left, pixels in [
        (0, 200, head),
        (1, 200, head),
        (2 + dropped_count, 270, cv2.filter2D(head, -1, kernel)),
    ]:
        image = np.uint8(np.indices((480, 640, 3))[0] // 2)
        image[150:280, left : left + 90] = pixels
        ids += [face.id for face in tracker.update(image, index / 30)]
    assert ids == [0, 0, expected_id]


def test_two_people_in_six_long_shots_get_two_ids(portrait, other_person):
    tracker, images = mvface.Tracker(), ([portrait] * 20 + [other_person] * 20) * 3
    ids = [face.id for index, image in enumerate(images) for face in tracker.update(image, index / 5)]
    assert ids == ([0] * 20 + [1] * 20) * 3


class FixedView:
    def __init__(self, cosine):
        self.signature = np.array([cosine, (1 - cosine**2) ** 0.5])

    def compute_signature(self, basis):
        return self.signature


def make_appearance(descriptor, signature_distance=0.0):
    """`signature_distance` is to an appearance that has the default."""
    view = FixedView(1 - signature_distance)
    return Appearance(descriptor.astype(np.float32), view, is_reliable=True)


def test_registry_matches_lost_identities_and_defers_ambiguous_face():
    descriptors = np.random.default_rng(0).uniform(0.1, 1, (3, 3, 180))
    registry = IdentityRegistry(BASIS, keeps_archive=True)
    faces = [(make_appearance(descriptor, index), BOX) for index, descriptor in enumerate(descriptors)]
    first, second = registry.assign_identities(faces[:2], [], 0)
    registry.mark_lost(first, BOX)
    registry.mark_lost(second, BOX)
    assert registry.assign_identities(faces[2:], [(50, 0, 150, 100)], 1) == [None]
    assert registry.assign_identities([faces[1], faces[0]], [], 1) == [second, first]
    assert registry.assign_identities(faces[2:], [], 1)[0].face_state.face_id == 2


@pytest.mark.parametrize(
    ("event", "signature_distance", "expected_id"),
    [("none", 0.58, 0), ("none", 0.7, 1), ("cut", 0.58, 1), ("cut", 0.5, 0), ("expiry", 0.5, 1), ("expiry", 0.4, 0)],
)
def test_signature_threshold_is_stricter_with_less_other_evidence(event, signature_distance, expected_id):
    descriptor, registry = np.random.default_rng(0).uniform(1, 2, (3, 180)), IdentityRegistry(BASIS, keeps_archive=True)
    (identity,) = registry.assign_identities([(make_appearance(descriptor), BOX)], [], 0)
    registry.mark_lost(identity, BOX)
    if event == "cut":
        registry.mark_scene_cut()
    time_s = 600 if event == "expiry" else 1
    registry.archive_expired(time_s)
    (match,) = registry.assign_identities([(make_appearance(descriptor, signature_distance), BOX)], [], time_s)
    assert match.face_state.face_id == expected_id


@pytest.mark.parametrize(
    ("box", "time_s", "signature_distance", "expected_id"),
    [
        ((100, 0, 200, 100), 0.1, 0.7, 0),
        ((100, 0, 200, 100), 0.1, 0.85, 1),
        ((300, 0, 400, 100), 0.1, 0.7, 1),
        ((0, 0, 200, 200), 0.1, 0.7, 1),
        (BOX, 1, 0.7, 1),
    ],
    ids=["within reach", "another signature", "too far", "another size", "too late"],
)
def test_motion_supports_a_match_after_dropped_frames(box, time_s, signature_distance, expected_id):
    first, second = np.random.default_rng(0).uniform(1, 2, (2, 3, 180))
    registry = IdentityRegistry(BASIS, keeps_archive=False)
    (identity,) = registry.assign_identities([(make_appearance(first), BOX)], [], 0)
    registry.mark_lost(identity, BOX, may_have_jumped=True)
    (match,) = registry.assign_identities([(make_appearance(second, signature_distance), box)], [], time_s)
    assert match.face_state.face_id == expected_id


@pytest.mark.parametrize(("signature_distance", "is_same_person"), [(0.3, True), (0.8, False)])
def test_small_jump_of_the_descriptor_is_decided_by_the_signature(signature_distance, is_same_person):
    rng = np.random.default_rng(0)
    first, second = rng.uniform(1, 2, (3, 180)) + rng.uniform(0, 0.4, (2, 3, 180))  # about 0.14 apart
    identity = Identity(0, make_appearance(first), 0, BASIS)
    assert identity.verify_and_update(make_appearance(second, signature_distance), 0.03, False) == is_same_person


def test_people_who_were_visible_together_are_never_merged():
    appearance, registry = make_appearance(np.ones((3, 180))), IdentityRegistry(BASIS, keeps_archive=True)
    (identity,) = registry.assign_identities([(appearance, BOX)], [], 5)
    registry.mark_lost(identity, BOX)
    assert registry.take_earlier_identity(appearance, first_seen_s=5) is None
    assert registry.take_earlier_identity(appearance, first_seen_s=6) is identity
