from types import SimpleNamespace

import pytest

from mvface.driver.selection import DriverSelector


def make_face(face_id, left_px, size_px=100):
    """A face in an image that is 640 px wide."""
    position_mm = (left_px + size_px / 2 - 320, 0, 512)
    return SimpleNamespace(id=face_id, box=(left_px, 0, left_px + size_px, size_px), raw_position_mm=position_mm)


DRIVER, PASSENGER, POSTER = make_face(1, 400), make_face(0, 50, 80), make_face(2, 280, 40)


@pytest.fixture(params=[10, 30, 60])
def select_ids(request):
    """Returns the driver's id at the end of each (duration_s, faces) step."""

    def select_ids(*steps, choice="auto"):
        selector, frame_index, ids = DriverSelector(choice), 0, []
        for duration_s, faces in steps:
            for _ in range(round(duration_s * request.param)):
                driver, _ = selector.select_driver(faces, frame_index / request.param)
                frame_index += 1
            ids.append(driver and driver.id)
        return ids

    return select_ids


def test_driver_replaces_a_passenger_or_a_poster_within_a_second(select_ids):
    assert select_ids((1.5, [PASSENGER]), (0.7, [PASSENGER, DRIVER])) == [0, 1]
    assert select_ids((100, [POSTER]), (0.7, [POSTER, DRIVER])) == [2, 1]


def test_passenger_stays_a_passenger_when_leaning_forward_or_alone(select_ids):
    leaning = make_face(0, 350, 150)
    steps = (
        (10, [PASSENGER, DRIVER]),
        (5, [leaning, DRIVER]),
        (5, [PASSENGER]),
        (5, [make_face(3, 50, 80)]),
        (1, [DRIVER]),
    )
    assert select_ids(*steps) == [1, 1, None, None, 1]


def test_late_passenger_does_not_replace_an_established_driver_at_once(select_ids):
    assert select_ids((200, [DRIVER]), (5, [DRIVER, make_face(5, 50, 125)])) == [1, 1]


def test_driver_with_a_new_id_is_recognized_by_position(select_ids):
    steps = (2, [DRIVER]), (1, []), (3, [make_face(2, 420, 40)]), (0.1, [make_face(3, 0), make_face(4, 430)])
    assert select_ids(*steps) == [1, None, None, 4]


def test_lone_driver_is_found_again_after_the_camera_moves(select_ids):
    assert select_ids((5, [DRIVER]), (2.5, [make_face(2, 50)])) == [1, 2]


@pytest.mark.parametrize(("choice", "expected_ids"), [("left", [None, 0]), ("right", [1, 1]), ((90, 40), [None, 0])])
def test_choice_overrides_the_size(select_ids, choice, expected_ids):
    assert select_ids((1, [DRIVER]), (1, [DRIVER, PASSENGER, make_face(2, 0, 30)]), choice=choice) == expected_ids
