"""The driver monitor's thresholds. Timings are modeled on public summaries of Euro NCAP's protocol."""

import difflib
import logging
import math
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path

from mvface.errors import SettingsError

_logger = logging.getLogger(__name__)

# Keys of earlier releases that have no effect, with the reason.
_RETIRED_KEYS = {"eyes_only_side_deg": "away_side_deg applies to the head and the eyes together"}
_FRACTION_FIELDS = ("open_again_above", "blink_over_above", "drowsy_perclos", "laugh_above")
# In each pair, the first value must not exceed the second.
_ORDERED_FIELDS = (
    ("back_on_road_margin_deg", "away_side_deg"),
    ("short_distraction_s", "short_distraction_window_s"),
    ("shut_below", "open_again_above"),
    ("blink_below", "blink_over_above"),
    ("alert_again_perclos", "drowsy_perclos"),
    ("perclos_least_seen_s", "perclos_window_s"),
)


@dataclass(frozen=True, kw_only=True)
class DriverSettings:
    """The thresholds of a `DriverMonitor`. The field names are also the keys of the TOML settings file.

    Raises:
        ValueError: A value is not a positive number, is out of range, or conflicts with another value.
    """

    # The semi-axes of the road region, an ellipse around the forward direction.
    away_side_deg: float = 25.0  # leaves out a phone that is 22° to the side and 10° down
    away_down_deg: float = 20.0
    away_up_deg: float = 30.0
    back_on_road_margin_deg: float = 5.0  # hysteresis: during a glance, the ellipse shrinks by this much at its sides
    forward_learning_s: float = 2.0  # the longest glance at the start that is never confirmed as forward
    forward_relearning_s: float = 15.0  # the evidence that replaces a confirmed forward, or confirms one off the lens
    long_distraction_s: float = 3.0  # a single glance away
    short_distraction_s: float = 10.0  # the total time looking away
    short_distraction_window_s: float = 30.0  # the sliding window for that total
    short_distraction_reset_s: float = 2.0  # time watching the road that resets that total
    unresponsive_away_s: float = 3.0  # further time looking away after a distraction alert
    # Eyes, in the units of `Face.eye_openness`
    shut_below: float = 0.2  # a closure starts
    open_again_above: float = 0.4  # it ends, after `dropout_s`
    blink_below: float = 0.7  # a blink starts. At or above it, a closure ends at once
    blink_over_above: float = 0.8  # a blink ends
    ordinary_blink_s: float = 0.5  # the longest closure that PERCLOS excludes
    microsleep_s: float = 1.0
    sleep_s: float = 3.0
    unresponsive_shut_s: float = 6.0
    expression_shut_s: float = (
        7.0  # beyond this closure duration, a yawn or a laugh no longer prevents the sleep alerts
    )
    drowsy_perclos: float = 0.15  # `drowsy` starts
    alert_again_perclos: float = 0.12  # it ends
    perclos_window_s: float = 60.0
    perclos_least_seen_s: float = 30.0  # minimum time with visible eyes in that window before `drowsy` can start
    # Mouth, in the units of `Face.mouth_opening`
    yawn_above: float = 0.07  # the least opening of a stretched mouth that is a yawn
    yawn_over_below: float = 0.05  # it ends at once
    yawn_s: float = 1.5  # its minimum duration
    laugh_above: float = 0.5  # the probability of a smile above which an open mouth is a laugh
    # Missing observations
    no_driver_s: float = 2.0
    eyes_not_visible_s: float = 5.0
    dropout_s: float = 0.4  # how long a closure or a yawn continues while it is unobserved or half open
    longest_frame_gap_s: float = 1.5  # a longer gap ends all active events, unless such gaps are regular

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
                raise ValueError(f"{field.name} must be a positive number, got {value!r}")
        for name in _FRACTION_FIELDS:
            if getattr(self, name) >= 1:
                raise ValueError(f"{name} must be in the range (0, 1), got {getattr(self, name)}")
        for lower, upper in _ORDERED_FIELDS:
            if getattr(self, lower) > getattr(self, upper):
                raise ValueError(f"{lower} ({getattr(self, lower)}) must not exceed {upper} ({getattr(self, upper)})")

    @property
    def back_on_road_distance(self) -> float:
        """The `DriverState.road_distance` at which a glance away ends."""
        return 1 - self.back_on_road_margin_deg / self.away_side_deg

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> DriverSettings:
        """Load a UTF-8 TOML file whose top-level keys are field names. Omitted keys keep their defaults.

        Raises:
            SettingsError: The file is unreadable or malformed, or contains an unknown key or an invalid value.
        """
        try:
            values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            for key, reason in _RETIRED_KEYS.items():
                if values.pop(key, None) is not None:
                    _logger.warning("%s in %s no longer has an effect: %s", key, path, reason)
            _check_keys(values, [field.name for field in fields(cls)])
            return cls(**values)
        except OSError as error:
            raise SettingsError(f"cannot read {path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise SettingsError(f"invalid settings file {path}: the encoding must be UTF-8") from error
        except ValueError as error:
            raise SettingsError(f"invalid settings file {path}: {error}") from error

    def to_toml(self) -> str:
        """Return the text of a file that `from_toml` reads."""
        return "".join(f"{name} = {value}\n" for name, value in asdict(self).items())


def _check_keys(keys: Iterable[str], valid_keys: list[str]) -> None:
    for key in sorted(keys):
        if key not in valid_keys:
            matches = difflib.get_close_matches(key, valid_keys, n=1)
            hint = f"; did you mean {matches[0]}?" if matches else ""
            raise ValueError(f"unknown setting {key}{hint}")
