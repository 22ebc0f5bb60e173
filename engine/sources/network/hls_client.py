"""Fetches HLS playlists and segments for FFmpeg.

FFmpeg's own client skips a missing segment without an error, and ignores the CA bundle for segments.
"""

import base64
import io
import ssl
import string
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from mvface.sources.network.hls_playlist import SIGNATURE, MissingSegments, rewrite_playlist, split_segment_label
from mvface.sources.network.tls import create_tls_context, describe_verification_error

_TIMEOUT_S = 15.0  # of each socket operation
_MAX_RESOURCE_BYTES = 500_000_000
_REQUEST_ERRORS = (OSError, HTTPException, ValueError, av.FFmpegError)


class HlsClient:
    """Reads the playlist at `location`, a `Path` or an HTTP URL whose user info is sent only to its own host and port.

    Attributes:
        missing_segments: The caller's dict, to which each segment that cannot be read is added by its number.
        failure_cause: Why the last failed request failed, without its URL; empty if none has, or if it is unknown.
    """

    def __init__(self, location: Path | str, missing_segments: MissingSegments) -> None:
        self.missing_segments, self.failure_cause = missing_segments, ""
        self._is_local = isinstance(location, Path)
        self.url = f"file:{location.absolute()}" if isinstance(location, Path) else location
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        # Unlike `build_opener`, this omits the handlers that would let a playlist name a local file.
        self._opener = urllib.request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "mvface")]
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.HTTPHandler(),
            urllib.request.DataHandler(),
            urllib.request.HTTPSHandler(context=create_tls_context()),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            urllib.request.HTTPDigestAuthHandler(self._passwords),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def is_playlist(self) -> bool:
        """Return whether `url` can be read, and is an HLS playlist."""
        with suppress(*_REQUEST_ERRORS), self._open_url(self.url, {})[0] as body:
            return body.read(len(SIGNATURE)) == SIGNATURE
        return False

    def open_resource(self, url: str, _flags: int, options: dict[str, str]) -> BinaryIO:
        """FFmpeg's callback. A failure gives an empty file: PyAV would print an exception, which can quote the URL."""
        url, segment = split_segment_label(url)
        content = b""
        try:
            if self._is_local and "end_offset" in options and url.startswith("file:"):
                return self._open_url(url, options)[0]  # FFmpeg seeks to the byte range
            content = self._read_resource(url, options)
        except HTTPError as error:
            error.close()
            self.failure_cause = f"the server returned status {error.code} for a part of its playlist"
        except _REQUEST_ERRORS as error:
            if isinstance(reason := getattr(error, "reason", None), ssl.SSLCertVerificationError):
                self.failure_cause = describe_verification_error(reason)
        if segment and not content:
            self.missing_segments[segment.number] = segment
        return io.BytesIO(content)

    def _read_resource(self, url: str, options: dict[str, str]) -> bytes:
        if url.startswith(("crypto+", "crypto:")):
            return _decrypt_segment(self._read_resource(url[7:], options), options)
        body, final_url = self._open_url(url, options)
        with body:
            content = body.read(_MAX_RESOURCE_BYTES)
            if body.read(1) or getattr(body, "length", None):
                raise ValueError("the resource is too large, or shorter than its declared length")
        if not content.startswith(SIGNATURE):
            return content

        def resolve_uri(uri: str) -> str:
            if self._is_local:
                return f"file:{Path(final_url).parent / uri}"
            return urljoin(final_url, quote(uri, string.punctuation, errors="surrogateescape"))

        return rewrite_playlist(content.decode(errors="surrogateescape"), resolve_uri).encode(errors="surrogateescape")

    def _open_url(self, url: str, options: dict[str, str]) -> tuple[BinaryIO, str]:
        """Return the body of `url` in the byte range that `options` selects, and its address after redirects."""
        if self._is_local:
            return Path(url.removeprefix("file:")).open("rb"), url.removeprefix("file:")
        parts = urlsplit(url)
        host_and_port = parts.netloc.rpartition("@")[2]
        if parts.username:
            origin = f"{parts.scheme}://{host_and_port}/"
            self._passwords.add_password(None, origin, unquote(parts.username), unquote(parts.password or ""))
        request = urllib.request.Request(parts._replace(netloc=host_and_port).geturl())
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        response = self._opener.open(request, timeout=_TIMEOUT_S)
        return response, response.url


def _decrypt_segment(content: bytes, options: dict[str, str]) -> bytes:
    """Apply FFmpeg's AES-128 protocol, with the key and the initialization vector in `options`."""
    url = f"crypto:data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    with av.open(url, format="data", options={name: options[name] for name in ("key", "iv")}) as container:
        return b"".join(map(bytes, container.demux()))
