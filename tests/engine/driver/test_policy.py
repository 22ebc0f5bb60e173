import pytest
from driver_support import (
    EYES_CLOSED,
    EYES_HIDDEN,
    LOOKING_DOWN,
    LOOKING_SIDEWAYS,
    MOUTH_OPEN,
    NO_FACE,
    ON_ROAD,
    make_observation,
    run_scenario,
)

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Attention


def test_attentive_driver_triggers_no_events(assert_events):
    assert_events(
        [
            (3, ON_ROAD),
            (2.5, LOOKING_SIDEWAYS),
            (3, ON_ROAD),
            (2.5, LOOKING_DOWN),
            (3, ON_ROAD),
            (9, make_observation(side_deg=22)),
            (9, make_observation(down_deg=-30)),
        ]
    )


def test_blinks_are_counted(assert_events):
    scenario = [
        (3, ON_ROAD),
        (0.2, EYES_CLOSED),
        (0.3, ON_ROAD),
        (0.1, make_observation(eye_openness=0.4)),
        (0.1, EYES_CLOSED),
        (1, ON_ROAD),
    ]
    assert_events(scenario, ("blink", 3, 3.2), ("blink", 3.5, 3.7))


def test_noisy_openness_is_no_blink_but_a_closure_within_it_is(assert_events):
    noise = [(0.2, make_observation(eye_openness=0.85)), (0.2, make_observation(eye_openness=0.6))] * 8
    peak = make_observation(eye_openness=0.85)
    assert_events([*noise, (0.4, peak), (0.2, EYES_CLOSED), (1, peak)], ("blink", 3.6, 3.8))


def test_yawn_is_counted_and_speech_is_not(assert_events):
    speech = [(0.3, MOUTH_OPEN), (0.2, make_observation(mouth_opening=0.04))] * 8
    assert_events(
        [
            (3, ON_ROAD),
            *speech,
            (1, MOUTH_OPEN),
            (0.2, make_observation(mouth_opening=0.06, action_units={27: 0.4})),
            (1.8, MOUTH_OPEN),
            (1, ON_ROAD),
        ],
        ("yawn", 7, 10),
    )


def test_smile_does_not_end_a_yawn(assert_events):
    smiling = make_observation(mouth_opening=0.35, action_units={12: 0.7, 27: 0.4})
    assert_events([(3, ON_ROAD), (2, MOUTH_OPEN), (2, smiling), (1, ON_ROAD)], ("yawn", 3, 7))


def test_small_opening_is_a_yawn_only_if_the_mouth_is_stretched(assert_events):
    parted, stretched = (
        make_observation(mouth_opening=0.16),
        make_observation(mouth_opening=0.16, action_units={27: 0.5}),
    )
    assert_events([(3, ON_ROAD), (3, parted), (1, ON_ROAD), (3, stretched), (1, ON_ROAD)], ("yawn", 7, 10))


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([(5, MOUTH_OPEN._replace(is_mouth_visible=False))], id="hidden mouth"),
        pytest.param(
            [(0.2, MOUTH_OPEN), (0.6, make_observation(mouth_opening=0.12, action_units={27: 0.2}))] * 6,
            id="speech with lips that never close",
        ),
    ],
)
def test_yawn_needs_a_visible_mouth_that_stays_wide_open(assert_events, steps):
    assert_events([(3, ON_ROAD), *steps, (1, ON_ROAD)])


@pytest.mark.parametrize("glance", [LOOKING_SIDEWAYS, make_observation(side_deg=40), LOOKING_DOWN])
def test_long_glance_triggers_long_distraction(assert_events, glance):
    assert_events([(5, ON_ROAD), (4, glance), (1, ON_ROAD)], ("long_distraction", 8, 9))


def test_hysteresis_keeps_a_head_at_the_limit_away(assert_events):
    assert_events(
        [(5, ON_ROAD), *[(0.5, make_observation(side_deg=27)), (0.5, make_observation(side_deg=22))] * 4, (1, ON_ROAD)],
        ("long_distraction", 8, 9),
    )


def test_short_glances_accumulate(assert_events):
    assert_events([(5, ON_ROAD), *[(2.2, LOOKING_DOWN), (1, ON_ROAD)] * 5, (3, ON_ROAD)], ("short_distraction", 19, 22))


def test_two_seconds_on_road_reset_short_glances(assert_events):
    assert_events([(5, ON_ROAD), *[(2.5, LOOKING_DOWN), (2.2, ON_ROAD)] * 9])


def test_glances_outside_the_window_are_ignored(assert_events):
    assert_events([(5, ON_ROAD), *[(0.6, LOOKING_DOWN), (1.7, ON_ROAD)] * 30])


def test_eye_closure_escalates_through_alerts(assert_events):
    scenario = [(5, ON_ROAD), (7, EYES_CLOSED), (1, ON_ROAD)]
    assert_events(scenario, ("microsleep", 6, 12), ("sleep", 8, 12), ("unresponsive", 11, 12))


def test_ignored_long_distraction_triggers_unresponsive(assert_events):
    assert_events(
        [(5, ON_ROAD), (7, LOOKING_SIDEWAYS), (1, ON_ROAD)], ("long_distraction", 8, 12), ("unresponsive", 11, 12)
    )


def test_ignored_short_distraction_triggers_unresponsive(assert_events):
    scenario = [(5, ON_ROAD), *[(2.2, LOOKING_DOWN), (1, ON_ROAD)] * 4, (5, LOOKING_DOWN), (3, ON_ROAD)]
    assert_events(
        scenario, ("short_distraction", 19, 24.8), ("long_distraction", 20.8, 22.8), ("unresponsive", 22, 22.8)
    )


def test_long_closures_trigger_drowsy_only_after_minimum_observation_time(assert_events):
    closures = [("blink", 20 + 3 * index + 2.2, 20 + 3 * index + 3) for index in range(11)]
    scenario = [(20, EYES_HIDDEN), *[(2.2, ON_ROAD), (0.8, EYES_CLOSED)] * 11, (1, ON_ROAD)]
    assert_events(scenario, ("eyes_not_visible", 5, 20.4), *closures[:10], ("drowsy", 50, 54), closures[10])


def test_perclos_excludes_ordinary_blinks():
    states, _ = run_scenario([(0.6, ON_ROAD), (0.4, EYES_CLOSED)] * 40, 30)
    assert states[-1].perclos == 0 and not any(state.alert for state in states)


def test_drowsy_alert_ends_when_perclos_falls():
    states, _ = run_scenario([*[(2.2, ON_ROAD), (0.8, EYES_CLOSED)] * 20, (60, ON_ROAD)], 10)
    assert states[599].perclos == pytest.approx(0.8 / 3, abs=0.01)
    (drowsy,) = (event for state in states for event in state.ended if event.kind == "drowsy")
    assert drowsy.end_s == pytest.approx(93, abs=1)


def test_hidden_eyes_do_not_count_as_closed(assert_events):
    assert_events([(3, ON_ROAD), (0.7, EYES_CLOSED), (60, EYES_HIDDEN)], ("eyes_not_visible", 8.7, 63.7))
    assert run_scenario([(3, ON_ROAD), (1, EYES_HIDDEN)], 30)[0][-1].attention is Attention.EYES_NOT_VISIBLE


def test_brief_dropout_does_not_end_a_closure(assert_events):
    assert_events(
        [(3, ON_ROAD), (2, EYES_CLOSED), (0.2, NO_FACE), (2, EYES_CLOSED), (1, ON_ROAD)],
        ("microsleep", 4, 7.2),
        ("sleep", 6, 7.2),
    )


def test_missing_face_triggers_no_driver(assert_events):
    assert_events(
        [(3, NO_FACE), (3, ON_ROAD), (1.5, NO_FACE), (1, ON_ROAD), (4, NO_FACE)],
        ("no_driver", 2, 3),
        ("no_driver", 10.5, 12.5),
    )


def test_face_lost_while_away_counts_as_looking_away(assert_events):
    assert_events([(5, ON_ROAD), (1, LOOKING_SIDEWAYS), (3, NO_FACE), (1, ON_ROAD)], ("long_distraction", 8, 9))


def test_face_lost_while_turning_counts_as_looking_away(assert_events):
    turning = [(0.1, make_observation(side_deg=side_deg)) for side_deg in (8, 15, 22)]
    assert_events([(5, ON_ROAD), *turning, (4, NO_FACE), (1, ON_ROAD)], ("long_distraction", 8.3, 9.3))


def test_most_urgent_alert_is_shown_and_finish_returns_all():
    states, policy = run_scenario(
        [(5, ON_ROAD), (2.5, LOOKING_DOWN), (7, make_observation(down_deg=25, eye_openness=0))], 30
    )
    alerts = [states[round(30 * time_s)].alert for time_s in (7.9, 8.2, 9, 10.8, 14)]
    assert alerts == [None, "long_distraction", "microsleep", "sleep", "unresponsive"]
    assert {event.kind for event in policy.finish()} == set(alerts[2:])  # a sleeper is not distracted


def test_fixed_forward_skips_calibration(assert_events):
    assert_events([(4, LOOKING_SIDEWAYS), (1, ON_ROAD)], ("long_distraction", 3, 4), forward=ON_ROAD.direction)


def test_settings_change_alert_times(assert_events):
    assert_events(
        [(3, ON_ROAD), (2, LOOKING_SIDEWAYS), (1, ON_ROAD)],
        ("long_distraction", 4, 5),
        settings=DriverSettings(long_distraction_s=1),
    )


@pytest.mark.parametrize("next_time_s", [0.0, 100.0])
def test_time_discontinuity_ends_active_alerts_and_starts_none(next_time_s):
    _, policy = run_scenario([(3, ON_ROAD), (2, EYES_CLOSED)], 10)
    state = policy.update(EYES_CLOSED, next_time_s)
    assert state.ended == (("microsleep", 4, 4.9, 3),) and state.alert is None


def test_eyes_not_visible_survives_a_few_readable_frames_but_not_a_readable_second(assert_events):
    flickering = [(1.9, EYES_HIDDEN), (0.1, ON_ROAD)] * 3
    scenario = [(3, ON_ROAD), (4, EYES_HIDDEN), (1, ON_ROAD), *flickering, (1, EYES_HIDDEN)]
    assert_events(scenario, ("eyes_not_visible", 13, 15))


def test_events_carry_the_onset_of_their_cause():
    scenario = [(5, ON_ROAD), (4, EYES_CLOSED), (3, ON_ROAD), *[(2.6, LOOKING_DOWN), (1, ON_ROAD)] * 4, (3, NO_FACE)]
    states, policy = run_scenario(scenario, 10)
    events = [event for state in states for event in state.ended] + policy.finish()
    expected = {"microsleep": 5, "sleep": 5, "short_distraction": 12, "no_driver": 26.4}
    assert {event.kind: event.onset_s for event in events} == pytest.approx(expected)


def test_slow_source_is_classified_and_one_closed_frame_is_no_microsleep():
    scenario = [(10, ON_ROAD), (2, EYES_CLOSED), (4, ON_ROAD), (2, MOUTH_OPEN), (2, ON_ROAD), (46, EYES_CLOSED)]
    states, policy = run_scenario(scenario, 0.5)
    events = [event for state in states for event in state.ended] + policy.finish()
    assert {event.kind for event in events} == {"microsleep", "sleep", "unresponsive", "drowsy"}
    assert {event.onset_s for event in events if event.kind != "drowsy"} == {20}
