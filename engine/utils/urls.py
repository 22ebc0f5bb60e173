"""Removes secrets from URLs before they are displayed or stored."""

import re

_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/?#]*@)?(?P<address>[^/?#]*)(?P<rest>.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(?:\[[\w:.%]+\]|[\w.-]*)(?::\d{1,5})?")


def redact_url(url: str) -> str:
    """Return the scheme, host and port of `url`. Its user info, path and query can each contain a key.

    If an unescaped "/" or "@" makes a password indistinguishable from the host, only the scheme is returned.
    """
    match = _URL.match(url)
    assert match  # every group can be empty
    is_host = _HOST_AND_PORT.fullmatch(match["address"]) and "@" not in match["rest"]
    return (match["scheme"] or "") + (match["address"] if is_host else "...")
