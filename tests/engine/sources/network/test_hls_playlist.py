import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.sources.network.hls_playlist import rewrite_playlist, split_segment_label


@given(st.lists(st.integers(1, 20_000), max_size=9), st.integers(0, 10**9), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_segments_are_resolved_and_labeled(durations_ms, first_number, newline):
    lines = ["#EXTM3U", f"#EXT-X-MEDIA-SEQUENCE:{first_number}", '#EXT-X-MAP:URI="init.mp4"']
    for index, duration_ms in enumerate(durations_ms):
        lines += [f"#EXTINF:{duration_ms / 1000},title", f"{index}.ts?a=1"]
    text = rewrite_playlist(newline.join(lines), "/base/{}".format)
    urls = [line for line in text.splitlines() if line.startswith("/")]
    assert 'URI="/base/init.mp4"' in text and len(urls) == len(durations_ms)
    for index, (url, segment) in enumerate(map(split_segment_label, urls)):
        assert (url, segment.number) == (f"/base/{index}.ts?a=1", first_number + index)
        assert segment[1:] == pytest.approx((sum(durations_ms[:index]) / 1000, durations_ms[index] / 1000))


def test_variants_without_a_resolution_are_ranked_by_bandwidth():
    text = "#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=99,BANDWIDTH=5\na\n#EXT-X-STREAM-INF:BANDWIDTH=20\n#comment\nb"
    assert rewrite_playlist(text, str) == "#EXT-X-STREAM-INF:BANDWIDTH=20\n#comment\nb\n"
