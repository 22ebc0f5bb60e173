import pytest
from driver_support import (
    NO_FACE,
    make_observation,
    run_scenario,
)

GAZE_ON_ROAD = make_observation(gaze=(0, 0))
BLINK = make_observation(eye_openness=0)


@pytest.mark.parametrize("gaze", [(24, 0), (-24, 0), (0, 25), (0, -35)])
def test_glance_with_the_eyes_alone_triggers_long_distraction(assert_events, gaze):
    assert_events([(5, GAZE_ON_ROAD), (4, make_observation(gaze=gaze)), (1, GAZE_ON_ROAD)], ("long_distraction", 8, 9))


@pytest.mark.parametrize(
    "observation", [make_observation(side_deg=40, gaze=(0, 0)), make_observation(side_deg=20, gaze=(25, 0))]
)
def test_turned_head_with_the_eyes_on_the_road_triggers_nothing(assert_events, observation):
    assert_events([(5, GAZE_ON_ROAD), (9, observation), (1, GAZE_ON_ROAD)])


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
    states, _ = run_scenario([(3, GAZE_ON_ROAD), (1, observation)], 30)
    assert (states[-1].zone, states[-1].signal) == expected


def test_eyelids_that_close_for_a_blink_are_no_downward_glance():
    closing = make_observation(eye_openness=0.5, gaze=(0, 30))
    states, _ = run_scenario([(3, GAZE_ON_ROAD), (0.1, closing), (0.1, BLINK), (0.07, closing), (1, GAZE_ON_ROAD)], 30)
    assert {state.zone for state in states[70:]} == {"road"}


def test_start_with_lowered_eyes_does_not_turn_the_road_into_an_upward_glance(assert_events):
    assert_events([(3, make_observation(gaze=(0, 35))), (9, GAZE_ON_ROAD)])
