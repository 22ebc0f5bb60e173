"""Opens a file or a URL with FFmpeg, and describes its errors without exposing the URL's credentials."""

import errno
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from mvface.errors import SourceError
from mvface.sources.base import MAX_PIXEL_COUNT

_FILE_OPTIONS = {"max_pixels": str(MAX_PIXEL_COUNT)}  # FFmpeg decodes a frame while probing
_URL_OPTIONS = _FILE_OPTIONS | {
    "analyzeduration": "500000",  # microseconds; by default FFmpeg probes a stream for up to 5 s
    "rtsp_flags": "prefer_tcp",  # firewalls drop UDP silently
    "http_persistent": "0",  # otherwise FFmpeg aborts the process if the last HLS segment is missing
}
_SEGMENTED_FORMATS = {"hls", "dash"}
# (open, read). A segmented stream delivers nothing until its next segment is published.
_TIMEOUTS_S = (5.0, 2.5)
_SEGMENTED_TIMEOUTS_S = (15.0, 30.0)


def open_container(location: Path | str, source_name: str) -> InputContainer:
    """Open the file or URL `location`, or raise a `SourceError` that names it as `source_name`."""
    try:
        if isinstance(location, Path):
            return av.open(f"file:{location}", options=_FILE_OPTIONS)
        return _open_url(location, source_name)
    except av.FFmpegError as error:
        cause = describe_error(error)
        if isinstance(location, str) and error.errno == errno.EIO:  # FFmpeg's code for every TLS failure
            from mvface.sources.network.tls import diagnose_certificate  # deferred: files do not need `ssl`

            cause = diagnose_certificate(location) or cause
    # Raised outside the handler: even `from None` keeps FFmpeg's exception, with the whole URL, as the context.
    raise SourceError(f"cannot read {source_name}: {cause}")


def is_segmented(container: InputContainer) -> bool:
    """Return whether `container` is downloaded in segments of several seconds."""
    return container.format.name in _SEGMENTED_FORMATS


def describe_error(error: av.FFmpegError) -> str:
    """Return the cause of `error`. Unlike `str(error)`, it omits the URL and FFmpeg's log, which can quote the URL."""
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is not a video or an image, or is corrupt"
    if isinstance(error, av.ExitError):
        return "the connection timed out"
    return str(error.strerror)


def _open_url(url: str, source_name: str) -> InputContainer:
    from mvface.sources.network import tls  # deferred: files do not need `ssl`

    options = _URL_OPTIONS | {"ca_file": tls.find_ca_file()}  # for every scheme, because a redirect can lead to TLS
    container: InputContainer | None
    is_playlist = ".m3u8" in url
    # FFmpeg does not apply `ca_file` to HLS segments, and takes seconds to give up on them.
    prefers_client = is_playlist and url.startswith("https:") and not tls.is_ffmpeg_trust_store_usable()
    if prefers_client and (container := _open_with_hls_client(url, source_name, options)):
        return container
    try:
        container = av.open(url, options=options, timeout=_SEGMENTED_TIMEOUTS_S if is_playlist else _TIMEOUTS_S)
        if is_segmented(container) and not is_playlist:
            container.close()  # the timeouts of an open container cannot be changed
            container = av.open(url, options=options, timeout=_SEGMENTED_TIMEOUTS_S)
        return container
    except av.FFmpegError as error:
        may_be_certificate_error = isinstance(error, av.InvalidDataError) or error.errno == errno.EIO
        if prefers_client or not may_be_certificate_error:
            raise
        native_error = error
    if container := _open_with_hls_client(url, source_name, options):
        return container
    raise native_error


def _open_with_hls_client(url: str, source_name: str, options: dict[str, str]) -> InputContainer | None:
    """Return the container of the HLS playlist at `url`, or None if no playlist can be downloaded from it."""
    from mvface.sources.network.hls_client import HlsClient  # deferred: files do not need `urllib`

    client = HlsClient(url, _TIMEOUTS_S[0])
    if not (playlist_url := client.resolve_playlist_url()):
        return None
    options = options | {"http_multiple": "0"}  # like `http_persistent`, it requires FFmpeg's own HTTP client
    with suppress(av.FFmpegError):
        return av.open(playlist_url, "r", "hls", options, timeout=_SEGMENTED_TIMEOUTS_S, io_open=client.open_resource)
    raise SourceError(f"cannot read {source_name}: {client.failure_cause or 'its playlist has no readable segment'}")
