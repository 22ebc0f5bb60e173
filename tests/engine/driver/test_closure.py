"""Each exemption from the sleep alerts, beside the sleep that it must not hide."""

import pytest
from driver_support import (
    EYES_CLOSED,
    EYES_HIDDEN,
    LOOKING_DOWN,
    NO_FACE,
    ON_ROAD,
    make_observation,
    run_scenario,
)

LAUGH = make_observation(eye_openness=0.1, mouth_opening=0.35, action_units={6: 0.9, 12: 0.95})
YAWN = make_observation(eye_openness=0.0, mouth_opening=0.5)
FROWN = make_observation(eye_openness=0.0, action_units={4: 0.7})
LOWERED_EYELIDS = make_observation(down_deg=30, eye_openness=0.1)


def list_alerts(scenario, frame_rate):
    """Return the start time of each alert."""
    states, _ = run_scenario(scenario, frame_rate)
    return {kind: state.time_s for state in reversed(states) for kind in state.begun}


def test_laugh_is_neither_sleep_nor_a_yawn(assert_events):
    assert_events([(5, ON_ROAD), (5, LAUGH), (1, ON_ROAD)])


def test_laugh_that_a_hand_then_covers_is_not_sleep(assert_events):
    assert_events([(5, ON_ROAD), (2, LAUGH), (3, EYES_CLOSED._replace(is_mouth_visible=False)), (1, ON_ROAD)])


def test_nodding_off_gives_one_microsleep_each_time(assert_events):
    scenario = [(5, ON_ROAD), *[(2.8, LOWERED_EYELIDS), (2.2, ON_ROAD)] * 5]
    assert_events(scenario, *[("microsleep", 6 + 5 * index, 7.8 + 5 * index) for index in range(5)])


def test_sleeper_with_a_lowered_head_is_not_distracted(assert_events):
    scenario = [(5, ON_ROAD), (1, LOOKING_DOWN), (5, LOWERED_EYELIDS), (1, ON_ROAD)]
    assert_events(scenario, ("microsleep", 7, 11), ("sleep", 9, 11))


def test_doubtful_openness_sustains_a_closure_but_not_a_blink(assert_events):
    narrow = make_observation(eye_openness=0.3)
    assert_events([(5, ON_ROAD), (0.2, EYES_CLOSED), (4, narrow), (1, ON_ROAD)])
    scenario = [(5, ON_ROAD), *[(0.8, EYES_CLOSED), (0.8, narrow)] * 3, (1, ON_ROAD)]
    assert_events(scenario, ("microsleep", 6, 9.8), ("sleep", 8, 9.8))


@pytest.mark.parametrize("number", [4, 12])
def test_resting_frown_or_smile_does_not_delay_the_sleep_alerts(assert_events, number):
    awake = make_observation(action_units={number: 0.9})
    scenario = [(5, awake), (4, awake._replace(eye_openness=0)), (1, awake)]
    assert_events(scenario, ("microsleep", 6, 9), ("sleep", 8, 9))


def test_yawn_with_closed_eyes_is_only_a_yawn(assert_events):
    assert_events([(5, ON_ROAD), (5, YAWN), (1, ON_ROAD)], ("yawn", 5, 10))


def test_eyes_that_close_before_a_slow_yawn_is_wide_are_not_sleep(assert_events):
    opening = make_observation(eye_openness=0.0, mouth_opening=0.12, action_units={27: 0.25})
    assert_events([(5, ON_ROAD), (1.5, opening), (3, YAWN), (1, ON_ROAD)], ("yawn", 6.5, 9.5))


def test_eyes_that_stay_closed_after_a_yawn_are_sleep(assert_events):
    scenario = [(5, ON_ROAD), (3, YAWN), (3.5, EYES_CLOSED), (1, ON_ROAD)]
    assert_events(scenario, ("yawn", 5, 8), ("microsleep", 9, 11.5), ("sleep", 11, 11.5))


def test_eyes_that_close_as_the_head_drops_are_sleep():
    scenario = [(5, ON_ROAD), (0.3, make_observation(down_deg=15, eye_openness=0.1)), (2.5, LOWERED_EYELIDS)]
    assert list_alerts([*scenario, (1, ON_ROAD)], 30) == {"microsleep": pytest.approx(6, abs=0.1)}


@pytest.mark.parametrize("frame_rate", [10, 30, 60, "variable"])
@pytest.mark.parametrize(
    ("steps", "expected_sleep_s"),
    [
        pytest.param([(9, make_observation(eye_openness=0, mouth_opening=0.15))], 8, id="slack jaw"),
        pytest.param([(9, EYES_CLOSED._replace(is_mouth_visible=False))], 8, id="hand over the mouth"),
        pytest.param([(9, FROWN)], 8, id="frown"),
        pytest.param([(9, YAWN)], 12, id="wide-open mouth"),
        pytest.param([(9, LAUGH)], 12, id="misread as a laugh"),
        pytest.param([(1.5, EYES_CLOSED), (5, YAWN)], 8, id="jaw drops later"),
        pytest.param([(0.8, EYES_CLOSED), (5, LOWERED_EYELIDS)], 8, id="head drops later"),
        pytest.param([(2, LOOKING_DOWN), (5, LOWERED_EYELIDS)], 10, id="falls asleep looking down"),
        pytest.param([(0.8, EYES_CLOSED), (0.5, LOWERED_EYELIDS), (5, NO_FACE)], 8, id="head sinks out of view"),
        pytest.param(
            [
                *[(0.5, make_observation(down_deg=5 * step, eye_openness=1 - 0.14 * step)) for step in range(6)],
                (5, make_observation(down_deg=35, eye_openness=None)),
            ],
            11,
            id="head sinks slowly and hides the closing eyes",
        ),
    ],
)
def test_no_exemption_hides_sleep(steps, expected_sleep_s, frame_rate):
    assert list_alerts([(5, ON_ROAD), *steps], frame_rate)["sleep"] == pytest.approx(expected_sleep_s, abs=0.3)


def test_noisy_frames_do_not_interrupt_a_closure_but_half_open_eyes_end_it(assert_events):
    half_open = make_observation(eye_openness=0.55)
    scenario = [(5, ON_ROAD), *[(0.7, EYES_CLOSED), (0.1, half_open)] * 5, (3, half_open), (1, ON_ROAD)]
    assert_events(scenario, ("microsleep", 6, 9.3), ("sleep", 8, 9.3))


def test_sleep_continues_while_the_eyes_are_briefly_unreadable_but_not_indefinitely(assert_events):
    scenario = [(5, ON_ROAD), (1.5, EYES_CLOSED), (1, EYES_HIDDEN), (1.5, EYES_CLOSED), (4, EYES_HIDDEN)]
    assert_events(scenario, ("microsleep", 6, 10.85), ("sleep", 8, 10.85))


def test_blink_does_not_turn_a_downward_glance_into_sleep(assert_events):
    awake, glance = make_observation(gaze=(0, 0)), make_observation(eye_openness=0.5, gaze=(0, 35))
    scenario = [(5, awake), (1, glance), (0.2, EYES_CLOSED), (3.8, glance), (1, awake)]
    assert_events(scenario, ("long_distraction", 8.3, 10))


def test_gaze_of_closed_or_squinting_eyes_is_no_distraction(assert_events):
    awake, squint = (
        make_observation(gaze=(0, 0)),
        make_observation(eye_openness=0.35, gaze=(0, 35), action_units={12: 0.9}),
    )
    scenario = [(5, awake), (4, squint), (2, awake), (4, make_observation(eye_openness=0.18, gaze=(0, 35))), (1, awake)]
    assert_events(scenario, ("microsleep", 12, 15), ("sleep", 14, 15))
