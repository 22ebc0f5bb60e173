import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_clip

from mvface.errors import SourceError
from mvface.sources.factory import open_source, resolve_source


@pytest.mark.parametrize("prefix", ["file:", "file://", "FILE://", "file://localhost", "File://LOCALHOST"])
def test_file_url_resolves_to_its_path(tmp_path, prefix):
    path = tmp_path / "café 100% #1.mp4"
    assert resolve_source(prefix + path.as_uri().removeprefix("file://")) == path


@pytest.mark.parametrize(
    ("url", "expected_name"), [("file:a%20b.mp4", "a b.mp4"), ("file:0", "0"), ("file:demo", "demo")]
)
def test_relative_file_url_resolves_to_its_path(url, expected_name):
    assert resolve_source(url) == Path(expected_name)


@pytest.mark.skipif(os.name != "nt", reason="drive letters and UNC paths exist only on Windows")
@pytest.mark.parametrize("url", ["file:///C:/x/a.mp4", "file://C:/x/a.mp4", "file:/C:/x/a.mp4", r"file:C:\x\a.mp4"])
def test_file_url_with_a_drive_letter_resolves_to_its_path(url):
    assert resolve_source(url) == Path(r"C:\x\a.mp4")


@pytest.mark.parametrize("name", ["take#1.mp4", "a%20b.mp4", "a%00.mp4"])
def test_unescaped_file_url_resolves_to_the_existing_file(tmp_path, name):
    (tmp_path / name).touch()
    assert resolve_source(f"file:{tmp_path / name}") == tmp_path / name


@given(st.text("/\\:%0a.?#[@|é", max_size=12))
def test_every_file_url_resolves_to_a_path(text):
    path = resolve_source(f"file:{text}")
    assert isinstance(path, Path) and "\0" not in str(path)


@pytest.mark.parametrize(
    "prefix", ["cache://", "async://", "concat://", "subfile://", "crypto+file://", "cache:", "async:file://"]
)
def test_other_protocols_cannot_read_a_local_file(tmp_path, portrait, prefix):
    path = write_clip(tmp_path / "a.ts", [portrait[:32, :32]])
    with closing(open_source(path.as_uri())) as source:
        assert source.name == str(path)
    with pytest.raises(SourceError, match="cannot read"):
        open_source(f"{prefix}{path}")


@pytest.mark.parametrize("name", ["admin:SECRET@camera.invalid/live", "camera.invalid/live?key=SECRET"])
def test_url_without_scheme_is_not_echoed(name):
    with pytest.raises(SourceError, match="start it with a scheme") as raised:
        open_source(name)
    assert "SECRET" not in str(raised.value)
