"""Rewrites an HLS playlist before FFmpeg reads it."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

SIGNATURE = b"#EXTM3U"
_VARIANT = re.compile(r"^#EXT-X-STREAM-INF:.*\n(?:(?:#.*)?\n)*.+\n", re.MULTILINE)
_SEGMENT_LABEL = re.compile(r"#segment=(\d+),([\d.]+),([\d.]+),[^#]*$")


class PlaylistSegment(NamedTuple):
    """A segment's media sequence number, and its time in the playlist that listed it."""

    number: int
    start_s: float
    duration_s: float


type MissingSegments = dict[int, PlaylistSegment]  # by number


def rewrite_playlist(text: str, resolve_uri: Callable[[str], str]) -> str:
    """Return `text` with only its best variant, every URI passed through `resolve_uri`, and every segment labeled."""
    text = "".join(f"{line.strip()}\n" for line in text.splitlines())
    best = max(_VARIANT.findall(text), key=_rank_variant, default=None)
    text = _VARIANT.sub(lambda match: match[0] if match[0] == best else "", text)
    lines, number, start_s, duration_s = [], 0, 0.0, None
    for line in text.splitlines():
        if match := re.match(r"#EXT-X-MEDIA-SEQUENCE:(\d+)", line):
            number = int(match[1])
        elif match := re.match(r"#EXTINF:\s*(\d*\.?\d+)", line):
            duration_s = float(match[1])
        elif line.startswith("#"):
            line = re.sub(r'(?<=URI=")[^"]+', lambda match: resolve_uri(match[0]), line)
        elif line and duration_s is None:
            line = resolve_uri(line)
        elif line and duration_s is not None:
            suffix = PurePosixPath(line.partition("?")[0]).suffix  # FFmpeg checks the end of a local file's name
            line = f"{resolve_uri(line)}#segment={number},{start_s:f},{duration_s:f},{suffix}"
            number, start_s, duration_s = number + 1, start_s + duration_s, None
        lines.append(f"{line}\n")
    return "".join(lines)


def split_segment_label(url: str) -> tuple[str, PlaylistSegment | None]:
    """Return `url` without the label of `rewrite_playlist`, and the segment that it denotes, if any."""
    if match := _SEGMENT_LABEL.search(url):
        return url[: match.start()], PlaylistSegment(int(match[1]), float(match[2]), float(match[3]))
    return url, None


def _rank_variant(entry: str) -> tuple[int, int]:
    size, bandwidth = re.search(r"RESOLUTION=(\d+)x(\d+)", entry), re.search(r"[:,]\s*BANDWIDTH=(\d+)", entry)
    return int(size[1]) * int(size[2]) if size else 0, int(bandwidth[1]) if bandwidth else 0
