"""The trusted certificate authorities for streams, and the diagnosis of a rejected certificate."""

import os
import socket
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import certifi

_DEFAULT_PORT_BY_SCHEME = {"https": 443, "rtmps": 443, "rtsps": 322, "tls": 443}
_HANDSHAKE_TIMEOUT_S = 3.0


def find_ca_file() -> str:
    """Return the path of the CA bundle: SSL_CERT_FILE if it is set, otherwise the system's, otherwise certifi's."""
    return os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or certifi.where()


def create_tls_context() -> ssl.SSLContext:
    """Return a client context that trusts only the CA bundle. If that is unreadable, it trusts no certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the default context rejects more certificates than FFmpeg
    with suppress(OSError):
        context.load_verify_locations(find_ca_file())
    return context


def diagnose_certificate(url: str) -> str:
    """Repeat the TLS handshake with the server of `url`, and return why its certificate is rejected, or ""."""
    with suppress(OSError, ValueError):
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORT_BY_SCHEME or not parts.hostname:
            return ""
        address = parts.hostname, parts.port or _DEFAULT_PORT_BY_SCHEME[parts.scheme]
        context = create_tls_context()
        if not context.cert_store_stats()["x509"]:
            return f"the CA bundle {find_ca_file()} is missing or contains no certificate; check SSL_CERT_FILE"
        try:
            with socket.create_connection(address, _HANDSHAKE_TIMEOUT_S) as connection:
                context.wrap_socket(connection, server_hostname=parts.hostname).close()
        except ssl.SSLCertVerificationError as error:
            return describe_verification_error(error)
    return ""


def describe_verification_error(error: ssl.SSLCertVerificationError) -> str:
    """Return the cause of `error`, and how to trust a private certificate authority."""
    reason = error.verify_message.partition(",")[0]  # the remainder quotes the host
    return f"its TLS certificate is not trusted ({reason}); SSL_CERT_FILE selects the CA bundle"
