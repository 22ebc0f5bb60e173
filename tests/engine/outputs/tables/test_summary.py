import itertools
from dataclasses import replace

import pytest
from analysis_support import make_face, make_results
from hypothesis import given
from hypothesis import strategies as st

from mvface import Gaze, PersonSummary, summarize_people
from mvface.outputs.tables.summary import format_summary_csv


def summarize_openness(values, times_s=None):
    """A value of "absent" is a frame without the face."""
    faces_by_frame = [[] if value == "absent" else [make_face(0, value)] for value in values]
    (summary,) = summarize_people(make_results(faces_by_frame, times_s))
    return summary


def test_fractions_count_only_the_time_in_which_they_are_measured():
    smiling = make_face(action_units={12: 0.9}, gaze=Gaze(5, -5))
    neutral = make_face(action_units={12: 0.1}, gaze=Gaze(8, 8))
    frames = [[smiling]] * 15 + [[neutral, make_face(4, None)]] * 45 + [[]] * 30 + [[make_face()]] * 30
    first, second = summarize_people(make_results(frames))
    assert first == pytest.approx(PersonSummary(0, 0, 119 / 30, 90, 3, 3, 0, 0, 0.25, 0.25))
    assert format_summary_csv([second]).splitlines() == [
        ",".join(PersonSummary._fields),
        "4,0.500,1.967,45,1.500,0.000,,,,",
    ]


@pytest.mark.parametrize(
    ("values", "expected_count"),
    [
        ([1, 0.1, 0.1, 1, 0.1, 1], 2),
        ([1, 0.1, 0.75, 0.1, 1], 1),
        ([1, 0.6, 0.75, 0.6, 1], 1),
        ([0.9, 0.8, 0.9, 0.6, 0.3, 0.6, 0.9], 0),
        ([0.1, 0.1, 1], 0),
        ([1, 0.1, None, 1], 0),
        ([1, 0.1, "absent", 1], 0),
        ([1] + [0.1] * 45 + [1], 0),
    ],
)
def test_blink_counts_only_if_it_is_short_and_fully_observed(values, expected_count):
    assert summarize_openness(values).blink_count == expected_count


def test_blink_rate_is_per_measured_minute():
    assert summarize_openness([1, 0, 1] * 10 + [None] * 30).blinks_per_minute == pytest.approx(600)


def test_blinks_are_blank_at_a_low_frame_rate():
    summary = summarize_openness([1, 0, 1, 1], [0, 2, 4, 6])
    assert (summary.time_in_view_s, summary.blink_count) == (8, None)


@pytest.mark.parametrize("times_s", [[0, 0.1, 60, 60.1], [5, 5.1, 0, 0.1]])
def test_outage_or_seek_is_not_time_in_view(times_s):
    summary = summarize_openness([1, 0, 1, 1], times_s)
    assert (summary.time_in_view_s, summary.blink_count) == pytest.approx((0.4, 0))


@given(st.lists(st.tuples(st.floats(0.001, 0.9), st.booleans()), min_size=2, max_size=50))
def test_frames_are_weighted_by_their_duration(frames):
    times_s = [0, *itertools.accumulate(duration_s for duration_s, _ in frames)]
    faces = [[make_face(action_units={12: float(is_smiling)})] for _, is_smiling in frames]
    (summary,) = summarize_people(make_results([*faces, []], times_s))
    assert summary.time_in_view_s == pytest.approx(times_s[-1])
    assert summary.smiling_fraction == pytest.approx(
        sum(duration_s * flag for duration_s, flag in frames) / times_s[-1]
    )


def test_no_results_give_no_summary_and_independent_images_are_rejected():
    assert summarize_people([]) == []
    with pytest.raises(ValueError, match="independently fitted"):
        summarize_people([replace(make_results([[]])[0], is_independent=True)])


def test_frames_after_a_drop_in_the_frame_rate_are_time_in_view():
    times_s = [index / 30 for index in range(30)] + [1 + 2 * index for index in range(30)]
    assert summarize_openness([1] * 60, times_s).time_in_view_s == pytest.approx(60, abs=1)


def test_faces_of_a_tracker_need_their_timestamps():
    results = make_results([[make_face()]] * 30)
    assert summarize_people((result.faces, result.time_s) for result in results) == summarize_people(results)
    for items in ([[make_face(), make_face(1)]], [make_face()], [[]]):
        with pytest.raises(TypeError, match=r"\(faces, time_s\) pairs"):
            summarize_people(items)
