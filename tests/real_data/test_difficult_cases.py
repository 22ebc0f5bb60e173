"""Inputs on which the eyes, the distance or the tracking once disagreed with the face."""

import numpy as np
import pytest

import mvface
from mvface.sources.images.decoding import read_image
from mvface.training.evaluation.eye_states import has_closed_eyes


def list_faces(path):
    return [face for result in mvface.track(path) for face in result.faces]


def test_closed_eyes_in_a_photo_have_no_iris_or_gaze(cases_directory):
    (face,) = mvface.fit(read_image(cases_directory / "closed_eyes_gaze.jpg"))
    assert face.eye_openness < 0.1 and face.gaze is None
    assert face.left_eye.iris_center is None and face.right_eye.iris_center is None


@pytest.mark.parametrize("name", ["cases/eye_patch_sleep.mp4", "video/driver_eyes_closing.mp4"])
def test_sleeping_driver_reads_closed_without_a_gaze(cases_directory, name):
    faces = [result.faces[0] for result in mvface.track(cases_directory.parent / name) if 4.7 < result.time_s < 8.6]
    assert np.mean([has_closed_eyes(face) and face.gaze is None for face in faces]) >= 0.97


def test_eyes_behind_a_visor_are_unreadable(cases_directory):
    assert np.mean([face.eye_openness is None for face in list_faces(cases_directory / "eyes_covered.mp4")]) >= 0.95


@pytest.mark.parametrize(("name", "face_count"), [("video/three_faces.avi", 3), ("yawdd/video/1.mp4", 1)])
def test_small_faces_and_glare_give_no_more_than_an_ordinary_blink_rate(data_dir, name, face_count):
    people = mvface.summarize_people(mvface.track(data_dir / name, max_faces=face_count))
    assert len(people) == face_count and max(person.blinks_per_minute or 0 for person in people) <= 20


def test_jaw_drop_changes_neither_the_distance_nor_the_3d_size(cases_directory):
    faces = list_faces(cases_directory / "jaw_drop_distance.mp4")
    lengths_mm = np.array([(f.position_mm.z, np.linalg.norm(f.landmarks_3d[36] - f.landmarks_3d[45])) for f in faces])
    assert np.abs(lengths_mm / lengths_mm[0] - 1).max() <= 0.04


def test_head_at_the_edge_of_a_wide_angle_image_has_the_same_distance_and_pose(cases_directory):
    edge, center = mvface.fit(read_image(cases_directory / "wide_angle.jpg"), focal_px=530)
    assert np.linalg.norm(edge.position_mm) == pytest.approx(np.linalg.norm(center.position_mm), rel=0.05)
    assert edge.pose == pytest.approx(center.pose, abs=3)


@pytest.mark.parametrize("name", ["face_veil_sleep.mp4", "face_veil_inverted.mp4"])
def test_veiled_face_is_tracked_upright(cases_directory, name):
    results = mvface.track(cases_directory / name)
    assert np.mean([bool(result.faces) and abs(result.faces[0].pose.roll) < 45 for result in results]) >= 0.9


def test_steeply_lowered_heads_are_tracked_throughout(cases_directory):
    results = mvface.track(cases_directory / "steep_down.mp4", max_faces=2)
    assert {tuple(face.id for face in result.faces) for result in results} == {(0, 1)}


@pytest.mark.parametrize("name", ["dog.jpg", "sleeve_false_positive.jpg"])
def test_animal_or_clothing_is_no_face(cases_directory, name):
    assert mvface.fit(read_image(cases_directory / name)) == []
