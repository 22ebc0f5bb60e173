"""Formats timestamps, counts and untrusted text for display."""

import re

# C0 and C1 controls, line separators, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_CONTROL_CHARACTER_PATTERN = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def format_timestamp(time_s: float, decimals: int = 0) -> str:
    """Return `time_s` as M:SS or H:MM:SS, truncated to `decimals` fractional digits."""
    total_seconds, fraction = divmod(int(time_s * 10**decimals + 1e-6), 10**decimals)
    minutes, seconds = divmod(total_seconds, 60)
    hours, minutes = divmod(minutes, 60)
    text = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which takes a plural "s" unless `count` is 1."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def escape_control_characters(text: str) -> str:
    """Return `text` as one line that a terminal displays literally: each control character becomes its escape code."""
    return re.sub(_CONTROL_CHARACTER_PATTERN, lambda match: match[0].encode("unicode_escape").decode(), text)
