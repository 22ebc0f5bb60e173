"""A self-contained HTML report of a drive: a conclusion, headline figures, timelines, and episodes with thumbnails."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

import mvface
from mvface.driver.monitor import DriverMonitor
from mvface.driver.overlay import ATTENTION_COLORS, describe_state
from mvface.driver.result import DriverResult
from mvface.driver.setting_labels import SETTING_LABELS
from mvface.driver.settings import DriverSettings
from mvface.driver.state import DISTRACTION_ALERTS, Attention, Drowsiness, Event, EventType
from mvface.driver.statistics import DriveStatistics, Episode, group_episodes
from mvface.driver.timeline import DriverTimeline, get_y
from mvface.driver.traces import TRACES
from mvface.face import Face
from mvface.geometry.landmarks import get_center_and_size
from mvface.outputs.completeness import Completeness
from mvface.utils.formatting import escape_control_characters, format_timestamp

_THUMBNAIL_HEIGHT_PX = 320
_THUMBNAIL_JPEG_QUALITY = 80
_THUMBNAIL_CROP_RATIO = 1.6  # crop size divided by face size
_MOUTH_OPENING_STEP = 0.1  # the increase that replaces the yawn thumbnail
_MAX_UNCLASSIFIED_FRACTION = 0.5
_DROWSINESS_ALERTS = {EventType.SLEEP, EventType.MICROSLEEP, EventType.DROWSY}


class _Snapshot(NamedTuple):
    thumbnail: str  # base64 JPEG
    caption: str = ""


class _Conclusion(NamedTuple):
    title: str
    detail: str
    attention: Attention  # selects the color


class ReportSummary(NamedTuple):
    """What an index page shows of a report. The report stores it as a JSON array, so the order is a stored format."""

    source_name: str
    duration_s: float
    title: str
    detail: str
    attention: Attention  # selects the color
    drowsiness: Drowsiness | None
    is_complete: bool


class DriverReport:
    """Accumulates the driver monitor's output, and renders the report. It shows no directory of `source_name`.

    Attributes:
        events: The events that have ended, in that order.
    """

    def __init__(self, source_name: str) -> None:
        self.events: list[Event] = []
        self._source_name = escape_control_characters(source_name if "://" in source_name else Path(source_name).name)
        self._source_path = source_name
        self._statistics = DriveStatistics()
        self._timeline = DriverTimeline()
        self._active_snapshots: dict[EventType, _Snapshot] = {}
        self._snapshots: dict[tuple[EventType, float], _Snapshot] = {}  # by event type and onset
        self._peak_mouth_opening = 0.0

    def add_result(self, result: DriverResult) -> None:
        """Record one frame, and the events that ended in it."""
        state, driver = result.driver, next(iter(result.faces), None)
        # An alert shows the frame in which it started, and a yawn shows its widest mouth opening.
        if state.begun:
            caption = describe_state(state) if state.attention is Attention.AWAY else ""
            snapshot = _Snapshot(_encode_thumbnail(result.image, driver), caption)
            self._active_snapshots |= dict.fromkeys(state.begun, snapshot)
        if driver and driver.mouth_opening > self._peak_mouth_opening + _MOUTH_OPENING_STEP:
            self._peak_mouth_opening = driver.mouth_opening
            self._active_snapshots[EventType.YAWN] = _Snapshot(_encode_thumbnail(result.image, driver))
        elif driver and driver.mouth_opening < _MOUTH_OPENING_STEP / 2:
            self._peak_mouth_opening = 0.0
        self._statistics.add_state(state)
        self._timeline.add_state(state)
        self.add_events(state.ended)

    def add_events(self, events: Sequence[Event]) -> None:
        """Record `events` that have ended."""
        self.events += events
        for event in events:
            if event.kind in self._active_snapshots:
                self._snapshots[event.kind, event.onset_s] = self._active_snapshots[event.kind]

    def render_html(self, monitor: DriverMonitor, completeness: Completeness) -> str:
        """Return the report, with the options and the active events of `monitor`, and what `completeness` omits."""
        events = self.events + monitor.list_active_events()
        blinks = [event for event in events if event.kind is EventType.BLINK]
        episodes = group_episodes(events)
        forward = monitor.fixed_forward and "yaw {:.0f}, pitch {:.0f}".format(*monitor.fixed_forward)
        conclusion, statistics = self._choose_conclusion(episodes, completeness), self._statistics
        summary = ReportSummary(
            self._source_name, statistics.total_s, *conclusion, statistics.peak_drowsiness, completeness.is_complete
        )
        return render_template(
            "report.html",
            summary=summary,
            settings=monitor.settings,
            default_settings=DriverSettings(),
            setting_labels=SETTING_LABELS,
            driver_choice=monitor.driver_choice,
            forward=forward,
            glances_s=statistics.list_durations_s(Attention.AWAY),
            closures_s=statistics.list_durations_s(Attention.EYES_CLOSED),
            completeness=completeness,
            omissions=[
                escape_control_characters(text.replace(self._source_path, self._source_name))
                for text in completeness.describe_omissions()
            ],
            statistics=self._statistics,
            blinks=blinks,
            blinks_per_minute=self._statistics.compute_blinks_per_minute(len(blinks)),
            timeline=self._timeline,
            traces=TRACES,
            episodes=[(episode, *self._get_snapshot(episode)) for episode in episodes],
            get_y=get_y,
        )

    def _get_snapshot(self, episode: Episode) -> _Snapshot:
        kind = episode.kinds[0]
        return self._snapshots.get((kind, episode.onset_s)) or self._active_snapshots.get(kind, _Snapshot(""))

    def _choose_conclusion(self, episodes: list[Episode], completeness: Completeness) -> _Conclusion:
        kinds = {kind for episode in episodes for kind in episode.kinds}
        counts = Counter(episode.kinds[0] for episode in episodes)
        detail = ", ".join(f"{kind.label.lower()} ({counts[kind]})" for kind in EventType if counts[kind])
        detail = f"Episodes: {detail}." if detail else ""
        if kinds & _DROWSINESS_ALERTS:
            title = "Drowsiness and distraction detected" if kinds & DISTRACTION_ALERTS else "Drowsiness detected"
            return _Conclusion(title, detail, Attention.EYES_CLOSED)
        if kinds & DISTRACTION_ALERTS:
            return _Conclusion("Distraction detected", detail, Attention.AWAY)
        if self._statistics.peak_drowsiness not in (None, Drowsiness.ALERT) and completeness.is_complete:
            return _Conclusion("Signs of drowsiness, but no drowsiness alert", detail, Attention.AWAY)
        if not completeness.is_complete:
            return _Conclusion("Only part of the drive was analyzed", detail, Attention.NO_FACE)
        if self._statistics.unclassified_s >= _MAX_UNCLASSIFIED_FRACTION * self._statistics.total_s:
            return _Conclusion("Most of the drive could not be classified", detail, Attention.NO_FACE)
        if any(kind.is_alert for kind in kinds):
            return _Conclusion("Part of the drive could not be classified", detail, Attention.NO_FACE)
        return _Conclusion("No drowsiness or distraction detected", detail, Attention.ON_ROAD)


def render_template(file_name: str, **variables: object) -> str:
    """Return the page that the template `file_name` in the assets makes of `variables`, which are escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: files("mvface.assets").joinpath(name).read_text(encoding="utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,  # by default, a renamed attribute would render as an empty string
    )
    return environment.get_template(file_name).render(
        date=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}",
        version=mvface.__version__,
        colors=ATTENTION_COLORS,
        format_timestamp=format_timestamp,
        **variables,
    )


def _encode_thumbnail(image: np.ndarray, driver: Face | None) -> str:
    """Return a base64 JPEG of a square crop around `driver`, or of the whole `image` if there is no driver."""
    if driver is not None:
        height_px, width_px = image.shape[:2]
        center_x, center_y, face_size_px = get_center_and_size(driver.box)
        side_px = round(min(_THUMBNAIL_CROP_RATIO * face_size_px, height_px, width_px))
        top = round(min(max(center_y - side_px / 2, 0), height_px - side_px))
        left = round(min(max(center_x - side_px / 2, 0), width_px - side_px))
        image = image[top : top + side_px, left : left + side_px]
    thumbnail_width_px = max(round(_THUMBNAIL_HEIGHT_PX * image.shape[1] / image.shape[0]), 1)
    thumbnail = Image.fromarray(image[..., ::-1]).resize((thumbnail_width_px, _THUMBNAIL_HEIGHT_PX), reducing_gap=2)
    jpeg = io.BytesIO()
    thumbnail.save(jpeg, "JPEG", quality=_THUMBNAIL_JPEG_QUALITY)
    return base64.b64encode(jpeg.getvalue()).decode()
