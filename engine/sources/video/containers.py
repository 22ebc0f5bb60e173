"""Opens a file or a URL with FFmpeg, and describes its errors without exposing the URL's credentials."""

import errno
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from mvface.errors import SourceError
from mvface.sources.base import MAX_PIXEL_COUNT
from mvface.sources.network.hls_playlist import MissingSegments
from mvface.utils.memory import is_memory_low

_FILE_OPTIONS = {"max_pixels": str(MAX_PIXEL_COUNT)}  # FFmpeg decodes a frame while probing
_URL_OPTIONS = _FILE_OPTIONS | {
    "analyzeduration": "500000",  # microseconds; by default FFmpeg probes a stream for up to 5 s
    "rtsp_flags": "prefer_tcp",  # firewalls drop UDP silently
    "http_persistent": "0",  # otherwise FFmpeg aborts the process if the last HLS segment is missing
}
_HLS_OPTIONS = {"http_persistent": "0", "http_multiple": "0"}  # both require FFmpeg's own HTTP client
# (open, read). A segmented stream delivers nothing until its next segment is published.
_TIMEOUTS_S = (5.0, 2.5)
_HLS_TIMEOUTS_S = (15.0, 30.0)


def open_container(
    location: Path | str, source_name: str, missing_segments: MissingSegments | None = None
) -> InputContainer:
    """Open the file or URL `location`, or raise a `SourceError` that names it as `source_name`.

    The segments of an HLS playlist that cannot be read are added to `missing_segments` as the container is read.
    """
    try:
        return _open_location(location, source_name, {} if missing_segments is None else missing_segments)
    except av.FFmpegError as error:
        cause = describe_error(error)
        if isinstance(location, str) and error.errno == errno.EIO:  # FFmpeg's code for every TLS failure
            from mvface.sources.network.tls import diagnose_certificate  # deferred: files do not need `ssl`

            cause = diagnose_certificate(location) or cause
    # Raised outside the handler: even `from None` keeps FFmpeg's exception, with the whole URL, as the context.
    raise SourceError(f"cannot read {source_name}: {cause}")


def is_segmented(container: InputContainer) -> bool:
    """Return whether `container` is downloaded in segments of several seconds."""
    return container.format.name == "hls"


def describe_error(error: av.FFmpegError) -> str:
    """Return the cause of `error`. Unlike `str(error)`, it omits the URL and FFmpeg's log, which can quote the URL."""
    if isinstance(error, av.error.MemoryError) or (isinstance(error, av.InvalidDataError) and is_memory_low()):
        return "there is not enough memory to decode it"
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is not a video or an image, or is corrupt"
    if isinstance(error, av.ExitError):
        return "the connection timed out"
    return str(error.strerror)


def _open_location(location: Path | str, source_name: str, missing_segments: MissingSegments) -> InputContainer:
    options, timeouts_s = _FILE_OPTIONS, None
    if isinstance(location, str):
        from mvface.sources.network import tls  # deferred: files do not need `ssl`

        options = _URL_OPTIONS | {"ca_file": tls.find_ca_file()}  # for every scheme, because a redirect can lead to TLS
        timeouts_s = _TIMEOUTS_S

    def open_playlist() -> InputContainer | None:
        if not (location.is_file() if isinstance(location, Path) else location.lower().startswith(("http:", "https:"))):
            return None
        from mvface.sources.network.hls_client import HlsClient  # deferred: other sources do not need `urllib`

        if not (client := HlsClient(location, missing_segments)).is_playlist():
            return None
        with suppress(av.FFmpegError):
            hls_options = options | _HLS_OPTIONS
            return av.open(client.url, "r", "hls", hls_options, timeout=_HLS_TIMEOUTS_S, io_open=client.open_resource)
        cause = client.failure_cause or "its playlist has no readable segment"
        raise SourceError(f"cannot read {source_name}: {cause}")

    if ".m3u" in str(location).lower() and (container := open_playlist()):
        return container
    try:
        url = f"file:{location}" if isinstance(location, Path) else location
        container = av.open(url, options=options, timeout=timeouts_s)
    except av.FFmpegError as error:
        if not (isinstance(error, av.InvalidDataError) or error.errno == errno.EIO):
            raise
        native_error = error  # it may be a playlist whose segments have a certificate that FFmpeg does not trust
    else:
        if not (is_segmented(container) and (playlist := open_playlist())):
            return container
        container.close()
        return playlist
    if container := open_playlist():
        return container
    raise native_error
