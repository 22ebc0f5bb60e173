"""The driver monitor's thresholds. Timings are modeled on public summaries of Euro NCAP's protocol."""

import difflib
import math
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path

from mvface.errors import SettingsError

_FRACTION_FIELDS = ("open_again_above", "blink_over_above", "drowsy_perclos", "laugh_above")
# In each pair, the first value must not exceed the second.
_ORDERED_FIELDS = (
    ("back_on_road_margin_deg", "away_side_deg"),
    ("back_on_road_margin_deg", "away_down_deg"),
    ("short_distraction_s", "short_distraction_window_s"),
    ("shut_below", "open_again_above"),
    ("blink_below", "blink_over_above"),
    ("alert_again_perclos", "drowsy_perclos"),
    ("perclos_least_seen_s", "perclos_window_s"),
)


@dataclass(frozen=True)
class DriverSettings:
    """The thresholds of a `DriverMonitor`. The field names are also the keys of the TOML settings file.

    Attributes:
        away_side_deg: Yaw from the forward direction beyond which the driver is looking away.
        away_down_deg: Pitch below the forward direction beyond which the driver is looking away.
        away_up_deg: Pitch above the forward direction beyond which the driver is looking away.
        eyes_only_side_deg: Yaw of the eyes alone, without the head, beyond which the driver is looking away.
        back_on_road_margin_deg: Hysteresis: a glance ends this far inside those limits.
        forward_learning_s: Duration of the initial calibration of the forward direction.
        forward_relearning_s: Minimum time in another direction before it can become the forward direction.
        long_distraction_s: Duration of a single glance away that triggers `long_distraction`.
        short_distraction_s: Total time looking away that triggers `short_distraction`.
        short_distraction_window_s: Length of the sliding window for that total.
        short_distraction_reset_s: Time watching the road that resets that total.
        shut_below: Eye openness at which an eye closure starts.
        open_again_above: Eye openness above which an eye closure ends, after `dropout_s`.
        blink_below: Eye openness below which a blink starts. At or above it, an eye closure ends at once.
        blink_over_above: Eye openness at which a blink ends.
        ordinary_blink_s: Maximum duration of the closures that PERCLOS excludes.
        microsleep_s: Closure duration that triggers `microsleep`.
        sleep_s: Closure duration that triggers `sleep`.
        unresponsive_shut_s: Closure duration that triggers `unresponsive`.
        expression_shut_s: Closure duration beyond which an expression no longer prevents the sleep alerts.
        unresponsive_away_s: Time looking away after a distraction alert that triggers `unresponsive`.
        drowsy_perclos: PERCLOS above which `drowsy` starts.
        alert_again_perclos: PERCLOS at which `drowsy` ends.
        perclos_window_s: Length of the sliding window for PERCLOS.
        perclos_least_seen_s: Minimum time with visible eyes in that window before PERCLOS is computed.
        yawn_above: Mouth opening above which a yawn starts.
        yawn_over_below: Mouth opening at which a yawn ends.
        yawn_s: Minimum duration of a yawn.
        laugh_above: Probability of a smile above which an open mouth is a laugh instead of a yawn.
        eyes_not_visible_s: Time with a face whose eyes cannot be read that triggers `eyes_not_visible`.
        no_driver_s: Time without a face that triggers `no_driver`.
        dropout_s: How long an eye closure or a yawn may be unobserved without ending, and how long a closure
            continues with half-open eyes, whose openness is under `blink_below`.
        longest_frame_gap_s: A longer gap between frames ends all active events, unless the frames are
            regularly that far apart.

    Raises:
        ValueError: A value is not a positive number, is out of range, or conflicts with another value.
    """

    # Direction
    away_side_deg: float = 30.0
    away_down_deg: float = 20.0
    back_on_road_margin_deg: float = 5.0
    forward_learning_s: float = 2.0
    long_distraction_s: float = 3.0
    short_distraction_s: float = 10.0
    short_distraction_window_s: float = 30.0
    short_distraction_reset_s: float = 2.0
    # Eyes, in the units of `Face.eye_openness`
    shut_below: float = 0.2
    open_again_above: float = 0.4
    blink_below: float = 0.7
    blink_over_above: float = 0.8
    ordinary_blink_s: float = 0.5
    microsleep_s: float = 1.0
    sleep_s: float = 3.0
    unresponsive_shut_s: float = 6.0
    unresponsive_away_s: float = 3.0
    drowsy_perclos: float = 0.15
    alert_again_perclos: float = 0.12
    perclos_window_s: float = 60.0
    perclos_least_seen_s: float = 30.0
    # Mouth, in the units of `Face.mouth_opening`
    yawn_above: float = 0.07
    yawn_over_below: float = 0.05
    yawn_s: float = 1.5
    # Presence
    no_driver_s: float = 2.0
    dropout_s: float = 0.4
    longest_frame_gap_s: float = 1.5
    # New fields go last, because programs may pass values by position.
    away_up_deg: float = 30.0
    eyes_only_side_deg: float = 20.0
    forward_relearning_s: float = 15.0
    expression_shut_s: float = 7.0
    laugh_above: float = 0.5
    eyes_not_visible_s: float = 5.0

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

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> DriverSettings:
        """Load settings from a TOML file.

        Args:
            path: A UTF-8 TOML file with field names as its top-level keys.

        Returns:
            The settings, with defaults for the keys that the file omits.

        Raises:
            SettingsError: The file is unreadable or malformed, or contains an unknown key or an invalid value.
        """
        try:
            values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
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
