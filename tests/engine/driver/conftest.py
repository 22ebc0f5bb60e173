import pytest
from driver_support import run_scenario


@pytest.fixture(params=[10, 30, 60, "variable"])
def assert_events(request):
    """Asserts that a scenario produces exactly the expected (kind, start_s, end_s) events."""

    def assert_events(scenario, *expected, **options):
        states, policy = run_scenario(scenario, request.param, **options)
        events = [event for state in states for event in state.ended] + policy.finish()
        events.sort(key=lambda event: (round(event.start_s, 3), event.kind))
        assert [event.kind for event in events] == [kind for kind, *_ in expected]
        tolerance_s = 0.3 if request.param == "variable" else 0.101
        for event, (_, start_s, end_s) in zip(events, expected, strict=True):
            assert (event.start_s, event.end_s) == pytest.approx((start_s, end_s), abs=tolerance_s)

    return assert_events
