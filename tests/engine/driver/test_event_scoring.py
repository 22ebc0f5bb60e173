"""The scoring of the `driver-events` measure."""

from mvface.driver.state import Event, EventType
from mvface.training.evaluation.protocols.driver_events import score_events


def test_split_missed_and_false_events_are_counted_and_closures_in_yawns_are_not_required():
    labels = {"closed": [(0, 4), (10, 16), (20, 25), (30, 31)], "yawn": [(21, 24), (40, 44)], "down": [(50, 53)]}
    spans = {
        EventType.MICROSLEEP: [(1, 4), (11, 12), (14, 16), (51, 53), (41, 42)],
        EventType.SLEEP: [(3, 4), (13, 16)],
        EventType.YAWN: [(22, 24), (60, 62)],
    }
    events = [Event(kind, *span, span[0]) for kind in spans for span in spans[kind]]
    assert {metric.name: metric.value for metric in score_events([(labels, events)])} == {
        "closures with one microsleep": 50,
        "closures with one sleep": 100,
        "false closure alerts": 1,
        "yawns detected": 50,
        "false yawns": 1,
    }
