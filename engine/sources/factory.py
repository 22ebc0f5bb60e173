"""Resolves a source name and opens the matching kind of source."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.resources import files
from os import PathLike
from pathlib import Path

from mvface.errors import SourceError
from mvface.sources.base import SeekableSource, Source
from mvface.sources.config import DEFAULT_SOURCE_CONFIG, SourceConfig
from mvface.sources.devices.camera import CameraSource
from mvface.sources.paths import expand_pattern, is_image_file, is_video_file, list_directory, list_photo_candidates
from mvface.sources.playback import Playback
from mvface.sources.reconnecting import ReconnectingSource
from mvface.sources.rotation import RotatedSource
from mvface.sources.time_range import FULL_RANGE
from mvface.sources.trimming import TrimmedSource
from mvface.sources.video.source import VideoSource
from mvface.utils.formatting import format_count

type SourceName = int | str | PathLike[str]
type PhotoNames = Sequence[str | PathLike[str]]  # files, directories and wildcard patterns
DEMO, DRIVER_DEMO = DEMO_NAMES = "demo", "demo-driver"
# FFmpeg's other protocols, such as cache, concat and subfile, can read local files that no output check would protect.
_NETWORK_PROTOCOLS = {
    *("amqp", "dtls", "ftp", "gopher", "gophers", "http", "https", "ipfs", "ipns", "mmsh", "mmst", "rist", "rtmp"),
    *("rtmpe", "rtmps", "rtmpt", "rtmpte", "rtmpts", "rtp", "rtsp", "rtsps", "satip", "sctp", "sftp", "smb", "srt"),
    *("srtp", "tcp", "tls", "udp", "udplite", "unix", "zmq"),
}
_URL_WITHOUT_SCHEME = re.compile(r"^[^/\\]*:[^/\\]*@|\?.*=")


def resolve_source(name: SourceName) -> int | str | Path:
    """Return the camera index, stream URL or path that `name` denotes. "./0", "./demo" and `file:` URLs are paths."""
    if isinstance(name, int):
        return name
    if isinstance(name, str):
        if name.isdecimal():
            return int(name)
        if name in DEMO_NAMES:
            return Path(str(files("mvface.assets") / f"{name}.mp4"))
        if is_file_url(name):
            return _convert_file_url(name)
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", name):
            return name
    return Path(name)


def list_photos(name: SourceName | PhotoNames) -> list[Path]:
    """Return the files that `name` denotes if it is a sequence or a pattern with matches, otherwise an empty list."""
    if isinstance(name, int | str | PathLike):
        location = resolve_source(name)
        return list_photo_candidates(expand_pattern(location)) if isinstance(location, Path) else []
    paths = []
    for number, item in enumerate(name, 1):
        if not isinstance(item, int | str | PathLike):
            raise TypeError(
                "source must be a camera index, a path, a URL or a list of paths; "
                "pass image arrays to Tracker.update, or to fit"
            )
        path = resolve_source(item)
        # A missing image is reported like an unreadable one. The message omits the name, which may hold a password.
        is_image = isinstance(path, Path) and is_image_file(path) and not _URL_WITHOUT_SCHEME.search(str(path))
        if not isinstance(path, Path) or not (is_image or os.path.lexists(path) or expand_pattern(path)):
            raise SourceError(f"cannot read source {number} together with others: it is not an image or a directory")
        paths.append(path)
    if not (candidates := list_photo_candidates(paths)):
        raise SourceError("the sources contain no images")
    return candidates


def is_file_url(name: str) -> bool:
    """Return whether `name` has the `file:` scheme."""
    return name[:5].lower() == "file:"


def _convert_file_url(url: str) -> Path:
    """Return the first existing interpretation of `url`, or else the standard one."""
    from urllib.request import url2pathname  # deferred: it is slow to import

    url_without_host = re.sub(r"(?i)^file://localhost(?=/)", "file://", url)
    unescaped_path = re.sub(r"^//(?=/)", "", url_without_host[5:])  # FFmpeg's reading, in which % ? # are literal
    candidates = [unescaped_path, url]  # a file's name may itself start with "file:"
    with suppress(OSError, ValueError):  # the host is remote or malformed
        standard_path = url2pathname(url_without_host, require_scheme=True)
        if "\0" not in standard_path:  # FFmpeg would truncate the name there
            candidates.insert(0, standard_path)
    return Path(next(filter(os.path.exists, candidates), candidates[0]))


def open_source(name: SourceName | PhotoNames, config: SourceConfig = DEFAULT_SOURCE_CONFIG) -> Source:
    """Open the source `name`, which is as in `mvface.track`, or raise `SourceError`. The caller must close it."""
    source = _open_location(name, config)
    is_playable = not source.is_live and (isinstance(source, VideoSource) or source.duration_s is not None)
    if source.is_live and config.reconnect:
        source = ReconnectingSource(source, partial(_open_location, name, config))
    if config.time_range != FULL_RANGE:
        source = TrimmedSource(source, config.time_range)
    if config.realtime and is_playable and isinstance(source, SeekableSource):
        source = Playback(source, waits_at_end=config.waits_at_end)
    return RotatedSource(source, int(config.rotation_deg)) if config.rotation_deg else source


def _open_location(name: SourceName | PhotoNames, config: SourceConfig) -> Source:
    source: Source
    if (photo_paths := list_photos(name)) or not isinstance(name, int | str | PathLike):
        from mvface.sources.images.opening import open_image_list  # deferred: video files do not need Pillow

        label = str(name) if isinstance(name, str | PathLike) else format_count(len(photo_paths), "file")
        source = open_image_list(label, photo_paths, config.folder_rate_hz, are_photos=True)
    elif isinstance(location := resolve_source(name), int):
        source = CameraSource(location, config.camera_mode)
    elif isinstance(location, Path):
        source = _open_path(location, config.folder_rate_hz)
    elif (scheme := location.partition(":")[0]).rpartition("+")[2].lower() in _NETWORK_PROTOCOLS:  # as in crypto+http
        source = VideoSource(location, config.folder_rate_hz)
    else:
        raise SourceError(f"cannot read a {scheme}:// URL: it is not a network protocol; for a file, pass its path")
    source.is_independent |= config.independent
    return source


def _open_path(path: Path, rate_hz: float | None) -> Source:
    if is_url_without_scheme(path):  # "no such file" would print its secrets
        raise SourceError("the source is not a file; if it is a URL, start it with a scheme such as rtsp:// or http://")
    if not is_video_file(path) or path.suffix.lower() == ".gif" or path.is_dir():
        from mvface.sources.images import decoding, opening  # deferred: video files do not need Pillow

        if path.is_dir():
            return opening.open_image_list(str(path), list_directory(path), rate_hz, are_photos=False)
        if is_image_file(path) or (path.is_file() and decoding.contains_still_image(path)):  # probing consumes a pipe
            return opening.open_image_file(path, rate_hz)
    return VideoSource(path, rate_hz)


def is_url_without_scheme(path: Path) -> bool:
    """Return whether `path` does not exist, and resembles a URL with credentials or a query."""
    return bool(_URL_WITHOUT_SCHEME.search(str(path))) and not os.path.lexists(path)
