import pytest
from driver_support import (
    LOOKING_DOWN,
    LOOKING_SIDEWAYS,
    ON_ROAD,
    make_observation,
    run_scenario,
)


@pytest.fixture(params=[10, 30, 60, "variable"])
def estimate_forward(request):
    return lambda *scenario: run_scenario(scenario, request.param)[0][-1].forward


def test_forward_is_calibrated_and_follows_a_small_shift(estimate_forward):
    shifted = make_observation(side_deg=10)
    assert estimate_forward((1.5, ON_ROAD)) is None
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
def test_wrong_calibration_is_corrected_within_30_s(estimate_forward, duration_s, initial_direction):
    assert estimate_forward((duration_s, initial_direction), (25, ON_ROAD)) == ON_ROAD.direction


@pytest.mark.parametrize(
    "phone", [LOOKING_DOWN, make_observation(gaze=(0, 25)), make_observation(side_deg=35, down_deg=20)]
)
def test_long_look_at_a_phone_never_becomes_forward(estimate_forward, phone):
    assert estimate_forward((5, ON_ROAD), (60, phone)) == ON_ROAD.direction


def test_look_aside_that_is_shorter_than_the_time_on_the_road_does_not_become_forward(estimate_forward):
    assert estimate_forward((50, ON_ROAD), (40, make_observation(side_deg=50))) == ON_ROAD.direction
