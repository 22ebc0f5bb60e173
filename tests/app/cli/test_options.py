import pytest

from mvface.app.cli import options, track


@pytest.fixture
def windows_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "_SHELL_EXPANDS_WILDCARDS", False)
    for name in ("b.mp4", "a[1].mp4", "a1.mp4", "c.mkv"):
        (tmp_path / name).touch()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("*.mp4", ("a1.mp4", "a[1].mp4", "b.mp4")),
        ("?.mkv", ("c.mkv",)),
        ("a[1].mp4", ("a[1].mp4",)),
        ("a[1].*", ("a[1].mp4",)),
        ("*.avi", ("*.avi",)),
        ("http://127.0.0.1/%PATH%?a=*", ("http://127.0.0.1/%PATH%?a=*",)),
    ],
)
def test_wildcards_are_expanded_on_windows(windows_directory, source, expected):
    assert options.expand_sources(None, None, [source]) == expected


def test_wildcard_matches_are_in_natural_order(windows_directory, tmp_path):
    names = ("a.png", "B2.png", "B10.png")
    for name in names:
        (tmp_path / name).touch()
    assert options.expand_sources(None, None, ["*.png"]) == names


def test_commands_expand_their_sources_on_windows(windows_directory, run_cli):
    assert "3 clips" in run_cli("track", "*.mp4", "--out-dir", "out").stderr
    assert "c.mkv" in run_cli("monitor", "*.mkv").stderr
    assert "*.mp4 matches 3 files, expected 1" in run_cli("monitor", "*.mp4").stderr


@pytest.mark.parametrize(("arguments", "expected"), [([], False), (["--independent"], True)])
def test_independent_flag_reaches_the_job(run_cli, monkeypatch, arguments, expected):
    jobs = []
    monkeypatch.setattr(track, "run_track", jobs.append)
    run_cli("track", "demo", *arguments)
    assert [job.independent for job in jobs] == [expected]
