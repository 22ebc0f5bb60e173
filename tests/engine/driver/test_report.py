import re
from dataclasses import asdict

import jinja2
import numpy as np
import pytest
from driver_support import (
    EYES_CLOSED,
    EYES_HIDDEN,
    LOOKING_SIDEWAYS,
    MOUTH_OPEN,
    NO_FACE,
    ON_ROAD,
    make_observation,
    run_scenario,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import mvface
from mvface.driver.report import DriverReport
from mvface.driver.result import DriverResult
from mvface.driver.setting_labels import SETTING_LABELS
from mvface.driver.statistics import DriveStatistics
from mvface.driver.timeline import DriverTimeline
from mvface.driver.traces import TRACES
from mvface.outputs.completeness import Completeness

OBSERVATIONS = [ON_ROAD, EYES_CLOSED, EYES_HIDDEN, LOOKING_SIDEWAYS, NO_FACE, MOUTH_OPEN._replace(eye_openness=0)]


def render_text(scenario):
    """Return the text of the report of `scenario`."""
    return render_states(*(run_scenario(scenario, 10) if scenario else ([], None)))


def render_states(states, policy):
    """Return the report's text without tags."""
    report = DriverReport("videos/drive.mp4")
    for state in states:
        report.add_result(DriverResult(0, state.time_s, np.zeros((8, 8, 3), np.uint8), [], 0, 0, driver=state))
    report.add_events(policy.finish() if policy else ())
    html = report.render_html(mvface.DriverMonitor(), Completeness(has_ended=True))
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_report_states_the_headline_figures_and_one_row_per_episode():
    blinks = [(0.2, EYES_CLOSED), (4.8, ON_ROAD)] * 6
    text = render_text([(4, ON_ROAD), *blinks, (4, LOOKING_SIDEWAYS), (15, ON_ROAD), (7.1, EYES_CLOSED)])
    assert "Eyes closed 7.0 s in total; longest 7.0 s Looking away 4.0 s in total; longest 4.0 s" in text
    assert "Drowsiness Slightly drowsy" in text and "Blink rate 6 " in text
    assert "Peak PERCLOS 12%" in text and "Unclassified 2.7 s" in text
    assert "Long distraction at 0:34.0 for 4.0 s First alert at 0:37.0 Looking to the driver&#39;s left" in text
    assert "Unresponsive at 0:53.0 for 7.0 s First alert, microsleep, at 0:54.0" in text
    assert "Looking away 4.0 s Eyes shut 7.0 s" in text
    assert f"mvface {mvface.__version__}" in text and "Sleep after 3 s" in text and "videos" not in text


def test_every_setting_has_a_label():
    assert list(SETTING_LABELS) == list(asdict(mvface.DriverSettings()))


def test_glance_with_the_eyes_alone_crosses_the_drawn_limit_when_it_starts():
    scenario = [
        (5, make_observation(gaze=(0, 0))),
        *[(1, make_observation(gaze=(step * 4, step * 2))) for step in range(9)],
    ]
    states, trace = run_scenario(scenario, 10)[0][30:], TRACES[0]
    limit, _ = trace.get_thresholds(mvface.DriverSettings())
    is_away = [state.attention is mvface.Attention.AWAY for state in states]
    assert any(is_away) and is_away == [trace.get_value(state) > limit for state in states]


@given(st.lists(st.tuples(st.integers(1, 30), st.sampled_from(OBSERVATIONS)), min_size=1, max_size=12))
@settings(max_examples=25, deadline=None)
def test_states_partition_the_drive(steps):
    states, _ = run_scenario([(3, ON_ROAD), *[(count / 10, observation) for count, observation in steps]], 10)
    statistics = DriveStatistics()
    for state in states:
        statistics.add_state(state)
    assert statistics.total_s == pytest.approx(states[-1].time_s)


@pytest.mark.parametrize(
    ("scenario", "expected_conclusion"),
    [
        ([], "Most of the drive could not be classified"),
        ([(20, ON_ROAD)], "No drowsiness or distraction detected"),
        ([(3, ON_ROAD), (4, EYES_HIDDEN)], "Most of the drive could not be classified"),
        ([(30, ON_ROAD), (6, EYES_HIDDEN)], "Part of the drive could not be classified"),
        ([(5, ON_ROAD), (4, LOOKING_SIDEWAYS)], "Distraction detected"),
        ([(5, ON_ROAD), (2, EYES_CLOSED)], "Drowsiness detected"),
        ([(5, ON_ROAD), (3, MOUTH_OPEN), (9, ON_ROAD)], "Signs of drowsiness, but no drowsiness alert"),
    ],
)
def test_conclusion_never_clears_a_drive_that_was_unclassified(scenario, expected_conclusion):
    assert expected_conclusion in render_text(scenario)


def run_glance_with_outage():
    """Return the states and the policy of a glance of 2 s, an outage of 10 minutes, and a glance of 1 s."""
    states, policy = run_scenario([(8, ON_ROAD), (2.1, LOOKING_SIDEWAYS)], 10)
    return states + [policy.update(LOOKING_SIDEWAYS, 610 + index / 10) for index in range(11)], policy


def test_outage_is_unclassified_and_ends_a_glance():
    text = render_states(*run_glance_with_outage())
    assert "3.0 s in total; longest 2.0 s" in text and "Looking away 3.0 s" in text
    assert "Unclassified 10:02.7" in text and "Most of the drive could not be classified" in text


def test_outage_interrupts_the_timeline():
    timeline = DriverTimeline()
    for state in run_glance_with_outage()[0]:
        timeline.add_state(state)
    glances_s = [run[1:] for run in timeline.list_state_runs() if run.attention is mvface.Attention.AWAY]
    assert np.array(glances_s) == pytest.approx(np.array([(8, 10), (610, 611)]), abs=0.6)  # a bin is 0.53 s
    assert timeline.build_svg_path(0).count("M") == 2


def test_regular_intervals_of_a_slow_source_are_no_outage():
    states, policy = run_scenario([(20, ON_ROAD), (10, LOOKING_SIDEWAYS), (11, ON_ROAD)], 0.5)
    assert "longest 10.0 s" in render_states(states, policy)
    timeline = DriverTimeline()
    for state in states:
        timeline.add_state(state)
    assert timeline.build_svg_path(0).count("M") == 1


def test_undefined_template_attribute_is_an_error(monkeypatch):
    monkeypatch.delattr(mvface.EventType, "is_alarm")
    with pytest.raises(jinja2.UndefinedError, match="is_alarm"):
        render_text([(3, NO_FACE)])
