import pytest
from driver_support import (
    NO_FACE,
    make_observation,
    run_scenario,
)
from hypothesis import given
from hypothesis import strategies as st

from mvface.driver.direction import classify_offset
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Signal

GAZE_ON_ROAD = make_observation(gaze=(0, 0))
BLINK = make_observation(eye_openness=0)


@pytest.mark.parametrize("gaze", [(27, 0), (-27, 0), (0, 25), (0, -35), (20, 15)])
def test_glance_with_the_eyes_alone_triggers_long_distraction(assert_events, gaze):
    assert_events([(5, GAZE_ON_ROAD), (4, make_observation(gaze=gaze)), (1, GAZE_ON_ROAD)], ("long_distraction", 8, 9))


@pytest.mark.parametrize(
    "observation", [make_observation(side_deg=40, gaze=(0, 0)), make_observation(side_deg=20, gaze=(23, 0))]
)
def test_turned_head_with_the_eyes_on_the_road_triggers_nothing(assert_events, observation):
    assert_events([(5, GAZE_ON_ROAD), (9, observation), (1, GAZE_ON_ROAD)])


@pytest.mark.parametrize("side_deg", [22, 31, -22, -31])
def test_phone_that_is_within_the_limit_on_each_axis_is_off_the_road(assert_events, side_deg):
    phone = make_observation(side_deg=side_deg, gaze=(side_deg, 10))
    assert_events([(20, GAZE_ON_ROAD), (5.5, phone), (1, GAZE_ON_ROAD)], ("long_distraction", 23, 25.5))


@given(st.floats(-90, 90), st.floats(-90, 90), st.booleans())
def test_road_distance_decides_the_zone_and_ignores_mirroring(yaw_deg, pitch_deg, was_away):
    look, mirrored = (
        classify_offset(Direction(sign * yaw_deg, pitch_deg), Signal.GAZE, DriverSettings(), was_away)
        for sign in (1, -1)
    )
    assert look.is_away == (look.road_distance > (0.8 if was_away else 1))
    assert look.road_distance == mirrored.road_distance


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        (make_observation(gaze=(5, 45)), "lap"),
        (make_observation(gaze=(0, 24)), "instruments"),
        (make_observation(gaze=(35, 25)), "console"),
        (make_observation(gaze=(35, -15)), "rear-view mirror"),
        (make_observation(gaze=(-50, 5)), "side mirror"),
        (make_observation(gaze=(0, -40)), None),
        (make_observation(gaze=(0, 15)), None),
        (make_observation(down_deg=45, eye_openness=None), None),
    ],
)
def test_only_a_gaze_off_the_road_names_a_target(observation, expected):
    assert run_scenario([(5, GAZE_ON_ROAD), (1, observation)], 30)[0][-1].target == expected


def test_blink_does_not_end_a_glance(assert_events):
    glance = make_observation(gaze=(0, 25))
    scenario = [(5, GAZE_ON_ROAD), (2, glance), (0.2, BLINK), (1.8, glance), (1, GAZE_ON_ROAD)]
    assert_events(scenario, ("blink", 7, 7.2), ("long_distraction", 8, 9))


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        (GAZE_ON_ROAD, ("road", "gaze")),
        (make_observation(gaze=(35, 10)), ("right", "gaze")),
        (make_observation(gaze=(10, -40)), ("up", "gaze")),
        (make_observation(side_deg=-40, eye_openness=None), ("left", "head")),
        (make_observation(side_deg=31, down_deg=35, eye_openness=None), ("down", "head")),
        (NO_FACE, (None, None)),
    ],
)
def test_state_reports_the_zone_and_the_signal(observation, expected):
    states, _ = run_scenario([(20, GAZE_ON_ROAD), (1, observation)], 30)
    assert (states[-1].zone, states[-1].signal) == expected


def test_eyelids_that_close_for_a_blink_are_no_downward_glance():
    closing = make_observation(eye_openness=0.5, gaze=(0, 30))
    states, _ = run_scenario([(3, GAZE_ON_ROAD), (0.1, closing), (0.1, BLINK), (0.07, closing), (1, GAZE_ON_ROAD)], 30)
    assert {state.zone for state in states[85:]} == {"road"}


def test_start_with_lowered_eyes_does_not_turn_the_road_into_an_upward_glance(assert_events):
    assert_events([(3, make_observation(gaze=(0, 35))), (9, GAZE_ON_ROAD)])
