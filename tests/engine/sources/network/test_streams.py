"""Streams from loopback servers: TLS, RTSP, HLS, undecodable data, and credentials in errors."""

import base64
import itertools
import logging
import socketserver
import ssl
import threading
import time
from contextlib import closing, suppress
from functools import partial
from types import SimpleNamespace

import av
import certifi
import numpy as np
import pytest
import trustme
from server_support import FileHandler, RangeHandler, serve
from support import write_clip

from mvface.errors import SourceError
from mvface.sources import reconnecting
from mvface.sources.config import SourceConfig
from mvface.sources.factory import open_source
from mvface.sources.network import segmented_stream, tls
from mvface.sources.time_range import TimeRange
from mvface.sources.video import source as video
from mvface.sources.video.source import VideoSource

SEGMENT_FRAME_COUNT = 10
# The number of white rows encodes the index.
IMAGES = [np.uint8(np.indices((48, 32, 3))[0] < index) * 255 for index in range(4 * SEGMENT_FRAME_COUNT)]


@pytest.fixture
def file_handler(tmp_path):
    return partial(FileHandler, directory=tmp_path)


@pytest.fixture
def trusted_ca(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


@pytest.fixture
def publish_playlist(tmp_path):
    """Write four segments, and return a function that lists some of them in live.m3u8."""
    for index in range(4):
        indices = range(index * SEGMENT_FRAME_COUNT, (index + 1) * SEGMENT_FRAME_COUNT)
        write_clip(tmp_path / f"{index}.ts", [IMAGES[i] for i in indices], [1 + i * 0.04 for i in indices])

    def publish_playlist(segment_count, is_finished=False, prefix=""):
        entries = "".join(f"#EXTINF:0.4,\n{prefix}{index}.ts\n" for index in range(segment_count))
        text = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}"
        (tmp_path / "next.m3u8").write_text(text + "#EXT-X-ENDLIST\n" * is_finished)
        (tmp_path / "next.m3u8").replace(tmp_path / "live.m3u8")

    return publish_playlist


def count_frames(url):
    with closing(VideoSource(url)) as source:
        assert not source.is_live
        return len(list(source.read_frames()))


def read_error(url):
    """Return the message of the error that reading `url` raises, which must have no chained exception."""
    with pytest.raises(SourceError) as raised, closing(open_source(url, SourceConfig(reconnect=False))) as source:
        list(source.read_frames())
    assert raised.value.__context__ is None and raised.value.__cause__ is None
    return str(raised.value)


def test_https_file_and_playlist_are_verified_with_ssl_cert_file(tmp_path, trusted_ca, publish_playlist):
    class AuthenticatingHandler(FileHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()

    publish_playlist(4, is_finished=True)
    with serve(partial(AuthenticatingHandler, directory=tmp_path), trusted_ca.issue_cert("127.0.0.1")) as address:
        assert count_frames(f"https://me:p%40ss@{address}/0.ts") == SEGMENT_FRAME_COUNT
        assert count_frames(f"https://me:p%40ss@{address}/live.m3u8") == len(IMAGES)
        publish_playlist(3)
        with closing(VideoSource(f"https://me:p%40ss@{address}/live.m3u8")) as source:
            assert source.is_live and next(source.read_frames()).index == 0


@pytest.mark.parametrize("missing_index", [None, 0, 2, 3])
def test_missing_segment_is_reported(tmp_path, file_handler, publish_playlist, missing_index):
    publish_playlist(4, is_finished=True)
    (tmp_path / f"{missing_index}.ts").unlink(missing_ok=True)
    with serve(file_handler) as address, closing(VideoSource(f"http://{address}/live.m3u8")) as source:
        frame_count = len(list(source.read_frames()))
    if missing_index is None:
        assert (frame_count, source.decode_error) == (len(IMAGES), "")
    else:
        assert frame_count == len(IMAGES) - SEGMENT_FRAME_COUNT and "incomplete: 0.4 s" in source.decode_error


@pytest.mark.parametrize("is_local", [False, True])
@pytest.mark.parametrize(
    ("missing_index", "times_s", "is_reported"),
    [
        (1, (0, 1.0), True),
        (1, (0, 0.3), False),
        (1, (0.5, 9), True),
        (1, (0.85, 9), False),
        (2, (0.1, 9), True),
        (3, (0.5, 9), True),
        (0, (0.5, 0.7), True),
    ],
)
def test_missing_segment_is_reported_if_it_affects_the_range(
    tmp_path, file_handler, publish_playlist, missing_index, times_s, is_reported, is_local
):
    publish_playlist(4, is_finished=True)
    (tmp_path / f"{missing_index}.ts").unlink()
    with serve(file_handler) as address:
        location = tmp_path / "live.m3u8" if is_local else f"http://{address}/live.m3u8"
        with closing(open_source(location, SourceConfig(time_range=TimeRange(*times_s)))) as source:
            assert list(source.read_frames())
    assert ("incomplete: 0.4 s" in source.decode_error) == is_reported == bool(source.decode_error)


def test_missing_segment_is_reported_after_a_seek(tmp_path, file_handler, publish_playlist):
    publish_playlist(4, is_finished=True)
    (tmp_path / "2.ts").unlink()
    with serve(file_handler) as address, closing(VideoSource(f"http://{address}/live.m3u8")) as source:
        assert len(list(source.read_frames_from(0.4))) == 2 * SEGMENT_FRAME_COUNT
    assert "incomplete: 0.4 s" in source.decode_error


def test_missing_segment_of_a_live_playlist_is_reported(tmp_path, file_handler, publish_playlist):
    publish_playlist(3)
    (tmp_path / "3.ts").unlink()
    with serve(file_handler) as address, closing(open_source(f"http://{address}/live.m3u8")) as source:
        publish_playlist(4, is_finished=True)
        assert source.is_live and len(list(source.read_frames())) == 3 * SEGMENT_FRAME_COUNT
    assert "incomplete: 0.4 s" in source.decode_error


def test_master_playlist_gives_its_best_variant_through_a_redirect(tmp_path):
    class RedirectingHandler(FileHandler):
        def do_GET(self):
            if self.path != "/large.m3u8":
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", "/128/index.m3u8")
            self.end_headers()

    master = "#EXTM3U\r\n"
    for side_px, uri in ((32, "32/index.m3u8"), (128, "large.m3u8"), (64, "64/index.m3u8")):
        (tmp_path / str(side_px)).mkdir()
        write_clip(tmp_path / f"{side_px}/index.m3u8", [np.zeros((side_px, side_px, 3), np.uint8)] * 5)
        master += f"#EXT-X-STREAM-INF:BANDWIDTH=1000,RESOLUTION={side_px}x{side_px}\r\n{uri}\r\n"
    (tmp_path / "master.m3u8").write_text(master)
    with (
        serve(partial(RedirectingHandler, directory=tmp_path)) as address,
        closing(VideoSource(f"http://{address}/master.m3u8")) as source,
    ):
        assert [frame.size_px for frame in source.read_frames()] == [(128, 128)] * 5 and not source.decode_error


@pytest.mark.parametrize(
    ("layout", "is_local"), [("encrypted", False), *itertools.product(["byte ranges", "fragmented MP4"], [False, True])]
)
def test_every_segment_layout_is_read(tmp_path, trusted_ca, layout, is_local):
    (tmp_path / "a.key").write_bytes(bytes(range(16)))
    (tmp_path / "key_info").write_text(f"a.key\n{tmp_path / 'a.key'}\n")
    options = {
        "encrypted": {"hls_key_info_file": str(tmp_path / "key_info")},
        "byte ranges": {"hls_flags": "single_file"},
        "fragmented MP4": {"hls_segment_type": "fmp4"},
    }[layout]

    def set_keyframe_interval(_, stream):
        stream.codec_context.gop_size = 10

    path = write_clip(tmp_path / "a.m3u8", IMAGES, prepare=set_keyframe_interval, hls_time="0.3", **options)
    assert path.read_text().count("#EXTINF") == 4
    with serve(partial(RangeHandler, directory=tmp_path), trusted_ca.issue_cert("127.0.0.1")) as address:
        assert count_frames(path if is_local else f"https://{address}/a.m3u8") == len(IMAGES)


def test_remote_playlist_cannot_name_a_local_file(tmp_path, file_handler, publish_playlist):
    publish_playlist(4, is_finished=True, prefix=f"{tmp_path.as_uri()}/")
    with serve(file_handler) as address:
        assert "no readable segment" in read_error(f"http://{address}/live.m3u8")


def test_mp4_that_needs_range_requests_names_the_cause(tmp_path, file_handler):
    images = list(np.random.default_rng(0).integers(0, 256, (30, 240, 320, 3), np.uint8))
    write_clip(tmp_path / "a.mp4", images)
    write_clip(tmp_path / "streamable.mp4", images, movflags="faststart")
    with serve(file_handler) as address:
        assert "does not support range requests" in read_error(f"http://{address}/a.mp4")
        assert count_frames(f"http://{address}/streamable.mp4") == 30


@pytest.mark.parametrize("start_s", [0, 3, 100])
def test_discontinuity_is_not_a_missing_segment(tmp_path, file_handler, publish_playlist, start_s):
    publish_playlist(4, is_finished=True)
    write_clip(
        tmp_path / "3.ts", IMAGES[:SEGMENT_FRAME_COUNT], [start_s + 0.04 * i for i in range(SEGMENT_FRAME_COUNT)]
    )
    with serve(file_handler) as address, closing(VideoSource(f"http://{address}/live.m3u8")) as source:
        assert (len(list(source.read_frames())), source.decode_error) == (len(IMAGES), "")


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_rejected_certificate_is_named(trusted_ca, file_handler, scheme):
    for certificate, reason in [
        (trustme.CA().issue_cert("127.0.0.1"), "unable to get local issuer certificate"),
        (trusted_ca.issue_cert("other.test"), "IP address mismatch"),
    ]:
        with serve(file_handler, certificate) as address:
            message = read_error(f"{scheme}://me:SECRET@{address}/a?key=SECRET")
        assert message.startswith(f"cannot read {scheme}://{address}: its TLS certificate is not trusted ({reason})")


def test_untrusted_segment_server_is_rejected(trusted_ca, file_handler, publish_playlist):
    with (
        serve(file_handler, trusted_ca.issue_cert("127.0.0.1")) as address,
        serve(file_handler, trustme.CA().issue_cert("127.0.0.1")) as segment_address,
    ):
        publish_playlist(4, is_finished=True, prefix=f"https://{segment_address}/")
        assert "certificate is not trusted" in read_error(f"https://{address}/live.m3u8")


def test_missing_ca_bundle_is_named(tmp_path, trusted_ca, file_handler):
    (tmp_path / "ca.pem").unlink()
    with serve(file_handler, trusted_ca.issue_cert("127.0.0.1")) as address:
        assert "ca.pem is missing" in read_error(f"https://{address}/a.ts")


def test_certifi_is_used_without_a_system_bundle(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: SimpleNamespace(cafile=None))
    assert tls.find_ca_file() == certifi.where()


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps"])
def test_rtsp_is_received_over_tcp(tmp_path, trusted_ca, scheme):
    stream_bytes = write_clip(tmp_path / "a.ts", IMAGES).read_bytes()

    class RtspHandler(socketserver.StreamRequestHandler):
        """Accepts any transport but sends only over TCP, like a server behind a firewall that drops UDP."""

        def handle(self):
            while lines := list(itertools.takewhile(bytes.strip, self.rfile)):
                headers = dict(line.decode().strip().split(": ", 1) for line in lines[1:])
                body = "v=0\r\nm=video 0 RTP/AVP 33\r\n" * lines[0].startswith(b"DESCRIBE")
                transport = f"Transport: {headers['Transport']}\r\n" if "Transport" in headers else ""
                response = f"RTSP/1.0 200 OK\r\nCSeq: {headers['CSeq']}\r\nSession: 1\r\n{transport}"
                self.wfile.write(f"{response}Content-Length: {len(body)}\r\n\r\n{body}".encode())
                if transport:
                    self.uses_tcp = "TCP" in transport
                if lines[0].startswith(b"PLAY") and self.uses_tcp:
                    for index, payload in enumerate(itertools.batched(stream_bytes, 188, strict=True)):
                        packet = b"\x80\x21" + index.to_bytes(2) + bytes(8) + bytes(payload)
                        self.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)

    with (
        serve(RtspHandler, trusted_ca.issue_cert("127.0.0.1") if scheme == "rtsps" else None) as address,
        closing(VideoSource(f"{scheme}://{address}/live")) as source,
    ):
        assert source.is_live and next(source.read_frames()).size_px == (32, 48)


@pytest.mark.parametrize("name", ["live.m3u8", "live"])
def test_live_playlist_waits_for_its_next_segment(tmp_path, publish_playlist, name):
    class PlaylistHandler(FileHandler):
        def translate_path(self, path):
            return super().translate_path("/live.m3u8" if path == "/live" else path)

    publish_playlist(3)
    with (
        serve(partial(PlaylistHandler, directory=tmp_path)) as address,
        closing(VideoSource(f"http://{address}/{name}")) as source,
    ):
        assert source.is_live
        threading.Timer(4.5, publish_playlist, (4, True)).start()  # after an ordinary stream's read timeout
        assert [frame.time_s for frame in source.read_frames()] == pytest.approx(np.arange(len(IMAGES)) * 0.04)


def test_live_playlist_is_paced_and_not_replayed_after_reconnecting(tmp_path, file_handler, publish_playlist):
    updates = iter([partial(publish_playlist, 4), partial(publish_playlist, 4, is_finished=True)])
    indices, arrivals_s = [], []
    publish_playlist(3)
    with serve(file_handler) as address:

        def reopen_source():
            next(updates)()
            return VideoSource(url)

        url = f"http://{address}/live.m3u8"
        with closing(reconnecting.ReconnectingSource(VideoSource(url), reopen_source)) as source:
            for frame in source.read_frames():
                (tmp_path / "live.m3u8").unlink(missing_ok=True)  # the next reload ends the connection
                indices.append(int((frame.image[:, 0, 0] > 128).sum()))
                arrivals_s.append(time.perf_counter())
    assert indices == sorted(set(indices)) and indices[0] == 0 and indices[-1] >= 3 * SEGMENT_FRAME_COUNT
    assert arrivals_s[20] - arrivals_s[0] > 0.5  # a burst would take milliseconds


@pytest.mark.parametrize(("stall_s", "expected_lag_s"), [(0, 0), (0.5, 0), (3, 2.96)])
def test_pacer_never_delivers_a_burst(monkeypatch, stall_s, expected_lag_s):
    clock = SimpleNamespace(now_s=100.0)
    monkeypatch.setattr(segmented_stream, "time", SimpleNamespace(perf_counter=lambda: clock.now_s))
    pacer = segmented_stream.Pacer()
    delivery_times_s = []
    for index in range(200):
        clock.now_s += stall_s * (index == 50)
        clock.now_s += pacer.compute_delay_s(index * 0.04)
        delivery_times_s.append(clock.now_s)
    assert np.diff(delivery_times_s).min() > 0.03
    assert delivery_times_s[-1] == pytest.approx(100 + 199 * 0.04 + expected_lag_s)


class GarbageHandler(FileHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 50000\r\n\r\n" + b"x" * 50_000 + b"\r\n"
        with suppress(ConnectionError):
            while True:
                self.wfile.write(part)
                time.sleep(0.005)


def test_stream_of_garbage_is_reported_and_fails(caplog):
    with (
        serve(GarbageHandler) as address,
        closing(open_source(f"http://{address}/video")) as source,
        pytest.raises(SourceError, match=r"it sent no decodable frame for 4 s"),
    ):
        next(source.read_frames())
    assert caplog.messages == [f"http://{address} has sent no decodable frame; waiting for frames"]


@pytest.mark.parametrize("path", ["missing.mp4", "text.mp4", "live.m3u8"])
def test_errors_and_logs_omit_credentials(tmp_path, caplog, capfd, file_handler, path):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "live.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts?key=SECRET\n#EXT-X-ENDLIST\n"
    )
    with serve(file_handler) as address:
        message = read_error(f"http://me:SECRET@{address}/{path}?api_key=SECRET")
    assert message.startswith(f"cannot read http://{address}: ")
    assert "SECRET" not in message + caplog.text + "".join(capfd.readouterr())


def test_read_error_omits_credentials(monkeypatch, file_handler, publish_playlist):
    def fail_to_demux(_):
        raise av.error.OSError(5, "Input/output error", url, (16, "http", url))

    monkeypatch.setattr(video.VideoDemuxer, "read_packets", fail_to_demux)
    with serve(file_handler) as address:
        url = f"http://{address}/0.ts?loginpas=SECRET"
        assert read_error(url) == f"cannot read http://{address} after 0.00 s: Input/output error"
