import pytest
from driver_support import (
    LOOKING_DOWN,
    LOOKING_SIDEWAYS,
    ON_ROAD,
    make_observation,
    run_scenario,
)

AT_LENS = make_observation(side_deg=-25, down_deg=12)


@pytest.fixture(params=[10, 30, 60, "variable"])
def estimate_forward(request):
    return lambda *scenario: run_scenario(scenario, request.param)[0][-1].forward


def test_forward_is_calibrated_and_follows_a_small_shift(estimate_forward):
    shifted = make_observation(side_deg=10)
    assert estimate_forward((0.5, LOOKING_SIDEWAYS), (2, ON_ROAD)) == ON_ROAD.direction
    assert estimate_forward((3, ON_ROAD), (10, shifted)) == shifted.direction


@pytest.mark.parametrize(
    ("duration_s", "initial_direction"),
    [
        (3, LOOKING_SIDEWAYS),
        (20, LOOKING_SIDEWAYS),
        (3, make_observation(side_deg=-35, down_deg=-14)),  # at a camera beside the mirror
        (3, make_observation(down_deg=-25)),
        (60, make_observation(side_deg=40)),
        (60, LOOKING_DOWN),
    ],
)
def test_wrong_calibration_is_corrected_by_repeated_returns_to_the_road(
    estimate_forward, duration_s, initial_direction
):
    driving = [(4, ON_ROAD), (0.5, make_observation(side_deg=55, down_deg=-10))] * (6 + duration_s // 3)
    assert estimate_forward((duration_s, initial_direction), *driving) == ON_ROAD.direction


def test_forward_has_no_zone_until_its_confidence_reaches_1():
    states, _ = run_scenario([(4, ON_ROAD)], 10)
    confidences = [state.forward_confidence for state in states]
    assert confidences == sorted(confidences) and confidences[0] == 0 < confidences[20] < confidences[30] == 1
    assert all((state.zone is None) == (state.forward_confidence < 1) for state in states)


@pytest.mark.parametrize("start", [(2, LOOKING_SIDEWAYS), (2, AT_LENS), (8, make_observation(side_deg=35))])
def test_start_during_a_glance_alerts_for_a_later_glance_and_not_for_the_road(assert_events, start):
    scenario = [start, (40 - start[0], ON_ROAD), (4, start[1]), (1, ON_ROAD)]
    assert_events(scenario, ("long_distraction", 43, 44))


@pytest.mark.parametrize(("road_s", "stare"), [(240, make_observation(down_deg=-35)), (20, AT_LENS), (5, LOOKING_DOWN)])
def test_stare_never_cancels_its_alerts(road_s, stare):
    states, _ = run_scenario([(road_s, ON_ROAD), (320, stare)], 10)
    assert {state.alert for state in states if state.time_s > road_s + 6.1} == {"unresponsive"}


def test_yawn_with_closed_eyes_is_no_evidence_for_forward(estimate_forward):
    yawn = make_observation(down_deg=-25, eye_openness=0, mouth_opening=0.5)
    assert estimate_forward((5, yawn), (3, ON_ROAD)) == ON_ROAD.direction


def test_repeated_looks_at_a_phone_never_become_forward(estimate_forward):
    assert estimate_forward((5, ON_ROAD), *[(2.5, LOOKING_DOWN), (0.5, ON_ROAD)] * 30) == ON_ROAD.direction


@pytest.mark.parametrize(
    "phone", [LOOKING_DOWN, make_observation(gaze=(0, 25)), make_observation(side_deg=35, down_deg=20)]
)
def test_long_look_at_a_phone_never_becomes_forward(estimate_forward, phone):
    assert estimate_forward((5, ON_ROAD), (60, phone)) == ON_ROAD.direction


def test_look_aside_that_is_shorter_than_the_time_on_the_road_does_not_become_forward(estimate_forward):
    assert estimate_forward((50, ON_ROAD), (40, make_observation(side_deg=50))) == ON_ROAD.direction
