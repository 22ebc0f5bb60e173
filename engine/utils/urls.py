"""Removes credentials from URLs before they are displayed or stored."""

import re

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_USER_INFO = re.compile(r"[^/?#]*@")
# A query or a fragment, or the parameters that cameras accept in the path, such as "/user=me&password=x".
_PARAMETERS_START = re.compile(r"[?#;&]|(?<=/)[^/?#;&=]*=|=")
_HOST_AND_PATH = re.compile(r"(?:\[[\w:.%]+\]|[^/:]*)(?::\d*)?(?:/.*)?", re.DOTALL)
_QUALIFIED_HOST = re.compile(r"(?:localhost|\[[\w:.%]+\]|[\w-]+(?:\.[\w-]+)+)(?::\d{1,5})?(?:/|$)")
_NAMED_PARAMETER = re.compile(r"[?;&]?[\w.&-]+=")
_PLACEHOLDER = "..."


def redact_url(url: str) -> str:
    """Return `url` without its user info, query and fragment, and without path parameters such as `password=`.

    If an unescaped "@" makes a password indistinguishable from the host and path, only the scheme is returned.
    """
    scheme = match[0] if (match := _SCHEME.match(url)) else ""
    remainder = url.removeprefix(scheme)
    user_info = match[0] if (match := _USER_INFO.match(remainder)) else ""
    remainder = remainder.removeprefix(user_info)
    prefix = _PARAMETERS_START.split(remainder, maxsplit=1)[0]
    parameters = remainder.removeprefix(prefix)
    host_and_path = prefix.rpartition("@")[2]  # a password can contain "/" and "@"
    # If that "@" ends the user info, `prefix` contains the start of a password. Otherwise it is part of a query.
    is_ambiguous = "@" in parameters and ":" in user_info + prefix
    if is_ambiguous and not (_QUALIFIED_HOST.match(prefix) and _NAMED_PARAMETER.match(parameters)):
        return scheme + _PLACEHOLDER
    return scheme + (host_and_path if _HOST_AND_PATH.fullmatch(host_and_path) else _PLACEHOLDER)
