import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mvface.utils.urls import redact_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtmp://host/app/KEY", "rtmp://host"),
        ("rtsps://host:7441/TOKEN", "rtsps://host:7441"),
        ("srt://host:9000?passphrase=SECRET", "srt://host:9000"),
        ("udp://@:1234", "udp://:1234"),
        ("rtsp://me:hunter2@cam:554/live", "rtsp://cam:554"),
        ("rtsp://me:h@u/n?t#er2@[::1]/live", "rtsp://..."),
        ("rtsp://me:h@u&n;t=er2@[::1]/live", "rtsp://[::1]"),
        ("http://host/cam?email=a@b.c&api_key=SECRET", "http://..."),
        ("http://me:hunter2@10.0.0.2:8080/cam?loginpas=p@SECRET", "http://..."),
        ("http://cam/video;jsessionid=SECRET", "http://cam"),
        ("http://cam;jsessionid=SECRET", "http://..."),
        ("http://me:hunter2", "http://..."),
        ("me:hunter2@cam/live", "cam"),
        ("rtsp://cam/user=me_password=hunter2_channel=1.sdp", "rtsp://cam"),
        ("rtsp://me:1234/hunter2@cam/live", "rtsp://..."),
    ],
)
def test_redact_url_removes_credentials(url, expected):
    assert redact_url(url) == expected


# Secrets consist of delimiters and of characters that occur nowhere else in the URL.
SECRET_CHARACTERS = "QZ7é"
SECRETS = st.text(SECRET_CHARACTERS + "@:/?#&;=%[] \n", max_size=12)
HOSTS = st.sampled_from(["cam", "cam:554", "cam.local", "10.0.0.2:8080", "[::1]:554"])
PATHS = st.sampled_from(["", "/", "/live/video.mjpg"])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.none() | SECRETS, HOSTS, PATHS, st.sampled_from(["/", "?", "#", "?a=", "/pwd=", "/x;a="]), st.none() | SECRETS
)
def test_no_part_of_a_password_or_query_is_shown(password, host, path, separator, query):
    user_info = "" if password is None else f"Q:{password}@"
    redacted = redact_url(f"http://{user_info}{host}{path}{'' if query is None else separator + query}")
    assert not set(redacted) & set(SECRET_CHARACTERS)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(HOSTS, PATHS, st.text(SECRET_CHARACTERS + ":%", max_size=8))
def test_host_and_port_of_a_well_formed_url_are_shown(host, path, secret):
    assert redact_url(f"http://me:{secret}@{host}{path}?key={secret}") == f"http://{host}"
