import pytest
from driver_support import EYES_CLOSED, EYES_HIDDEN, MOUTH_OPEN, ON_ROAD, make_observation, run_scenario

BLINKS = [(0.2, EYES_CLOSED), (2.8, ON_ROAD)] * 4
SLOW_BLINKS = [(0.2, EYES_CLOSED), (0.5, make_observation(eye_openness=0.5)), (2.3, ON_ROAD)] * 4
YAWN = [(2, MOUTH_OPEN), (0.5, ON_ROAD)]


@pytest.mark.parametrize("frame_rate", [10, 30, "variable"])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(BLINKS, "alert", id="ordinary blinks"),
        pytest.param(SLOW_BLINKS, "slightly drowsy", id="slow blinks"),
        pytest.param([*YAWN, (9, ON_ROAD)], "slightly drowsy", id="a yawn"),
        pytest.param([(1.3, EYES_CLOSED), (10, ON_ROAD)], "slightly drowsy", id="moderate PERCLOS"),
        pytest.param([*YAWN, *SLOW_BLINKS[:9]], "drowsy", id="two signs"),
        pytest.param([(3, EYES_CLOSED), (9, ON_ROAD)], "drowsy", id="high PERCLOS"),
        pytest.param([(12, EYES_HIDDEN)], None, id="hidden eyes"),
    ],
)
def test_level_is_graded_within_15_s(steps, expected, frame_rate):
    state = run_scenario([(2, ON_ROAD), *steps], frame_rate)[0][-1]
    assert state.time_s < 15 and state.drowsiness == expected


def test_level_returns_to_alert_when_the_signs_leave_the_window():
    states, _ = run_scenario([(2, ON_ROAD), *YAWN, (65, ON_ROAD)], 10)
    assert (states[600].drowsiness, states[-1].drowsiness) == ("slightly drowsy", "alert")


def test_closed_eyes_in_a_yawn_do_not_raise_perclos():
    assert run_scenario([(5, ON_ROAD), (5, MOUTH_OPEN._replace(eye_openness=0)), (5, ON_ROAD)], 10)[0][-1].perclos == 0
