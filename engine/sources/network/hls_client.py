"""Downloads HLS playlists and segments for FFmpeg, whose own client ignores the CA bundle for segments."""

import io
import ssl
import urllib.request
from contextlib import closing, suppress
from http.client import HTTPException
from typing import BinaryIO
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from mvface.sources.network.tls import create_tls_context, describe_verification_error

_PLAYLIST_SIGNATURE = b"#EXTM3U"
_REQUEST_ERRORS = (OSError, HTTPException, ValueError)


class _Resource:
    """A response body that ends at an error. PyAV would propagate or print the exception, which can quote the URL."""

    def __init__(self, body: BinaryIO, url: str) -> None:
        self._body = body
        self.url = url

    def read(self, size: int) -> bytes:
        with suppress(*_REQUEST_ERRORS):
            return self._body.read(size)
        return b""

    def close(self) -> None:
        self._body.close()


class HlsClient:
    """An HTTP client that verifies certificates against the CA bundle.

    Args:
        url: The playlist. Its user info is sent only to its own host and port.
        timeout_s: The timeout of each socket operation.

    Attributes:
        failure_cause: Why the last failed request failed, without its URL; empty if none has, or if it is unknown.
    """

    def __init__(self, url: str, timeout_s: float) -> None:
        self.failure_cause = ""
        self._url = url
        self._timeout_s = timeout_s
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        # Unlike `build_opener`, this omits the handlers that would let a playlist name a local file.
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=create_tls_context()),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def resolve_playlist_url(self) -> str | None:
        """Return the playlist's URL after redirects, which segments are relative to, or None if it is not HLS."""
        with closing(self.open_resource(self._url, 0, {})) as resource:
            return resource.url if resource.read(len(_PLAYLIST_SIGNATURE)) == _PLAYLIST_SIGNATURE else None

    def open_resource(self, url: str, _flags: int, options: dict[str, str]) -> _Resource:
        """Return the body of `url`, in the byte range that `options` selects. It is empty if the request fails."""
        try:
            response = self._opener.open(self._build_request(url, options), timeout=self._timeout_s)
            return _Resource(response, response.url)
        except HTTPError as error:
            error.close()
            self.failure_cause = f"the server returned status {error.code} for a part of its playlist"
        except _REQUEST_ERRORS as error:
            if isinstance(reason := getattr(error, "reason", None), ssl.SSLCertVerificationError):
                self.failure_cause = describe_verification_error(reason)
            elif url.startswith("crypto"):
                self.failure_cause = "encrypted HLS over TLS requires a CA that FFmpeg's own trust store contains"
        return _Resource(io.BytesIO(), url)

    def _build_request(self, url: str, options: dict[str, str]) -> urllib.request.Request:
        parts = urlsplit(url)
        host_and_port = parts.netloc.rpartition("@")[2]
        if parts.username:
            origin = f"{parts.scheme}://{host_and_port}/"
            self._passwords.add_password(None, origin, unquote(parts.username), unquote(parts.password or ""))
        request = urllib.request.Request(parts._replace(netloc=host_and_port).geturl())
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        return request
