import errno
import os
import stat
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.errors import OutputError
from mvface.outputs.files.names import generate_marked_paths
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.validation import check_outputs
from mvface.outputs.files.write_errors import ClosedPipeError
from mvface.outputs.files.writing import LineWriter, choose_unused_paths, list_partial_paths, stage_content, write_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX files")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_files():
    return {path.name: path.read_text() for path in Path().iterdir()}


def write_files(names, overwrite=False, before_commit=lambda: None):
    targets = [Path(name) for name in names]
    with OutputTransaction(targets, overwrite) as transaction:
        for target in targets:
            stage_content(target, f"new {target}", transaction)
        before_commit()
        transaction.commit()


def test_failed_runs_keep_the_old_file_and_number_their_partial_files():
    write_file(Path("a.csv"), "old")
    for partial_name in ("a.partial.csv", "a.partial-2.csv"):
        with pytest.raises(ValueError, match=f"what was written is in {partial_name}"):
            write_files(["a.csv"], True, Mock(side_effect=ValueError))
    assert read_files() == {"a.csv": "old", "a.partial.csv": "new a.csv", "a.partial-2.csv": "new a.csv"}
    write_file(Path("a.csv"), "complete")
    assert list_partial_paths(Path("a.csv")) == [Path("a.partial.csv"), Path("a.partial-2.csv")]


def test_target_may_have_the_partial_name_of_another_target():
    for _ in range(2):
        write_files(["a.partial.csv", "a.csv"], overwrite=True)
        assert read_files() == {"a.csv": "new a.csv", "a.partial.csv": "new a.partial.csv"}


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_target_created_during_the_run_is_kept_and_nothing_is_committed(monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    with pytest.raises(OutputError, match=r"b\.csv: another program created it.* a\.partial\.csv and b\.partial\.csv"):
        write_files(["a.csv", "b.csv"], before_commit=lambda: Path("b.csv").write_text("other"))
    assert read_files() == {"a.partial.csv": "new a.csv", "b.partial.csv": "new b.csv", "b.csv": "other"}


@pytest.mark.parametrize("locked_name", ["a.csv", "b.csv"])
def test_target_that_is_open_on_windows_leaves_every_old_file_in_place(monkeypatch, locked_name):
    def deny_locked_file(move):
        def move_unless_locked(*paths):
            if locked_name in map(str, paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            move(*paths)

        return move_unless_locked

    for name in ("a.csv", "b.csv"):
        Path(name).write_text("old")
    monkeypatch.setattr(os, "rename", deny_locked_file(os.rename))
    monkeypatch.setattr(os, "replace", deny_locked_file(os.replace))
    with pytest.raises(OutputError, match=f"{locked_name}: it is open in another program.*b.partial.csv"):
        write_files(["a.csv", "b.csv"], overwrite=True)
    assert read_files() == {"a.csv": "old", "b.csv": "old", "a.partial.csv": "new a.csv", "b.partial.csv": "new b.csv"}


@posix_only
def test_partial_file_that_another_run_recreated_is_not_committed():
    def recreate_partial_file():
        Path("a.partial.csv").unlink()
        Path("a.partial.csv").write_text("other")

    with pytest.raises(OutputError, match="was removed"):
        write_files(["a.csv"], before_commit=recreate_partial_file)
    assert read_files() == {"a.partial.csv": "other"}


@posix_only
def test_symlink_and_permissions_are_preserved():
    destination = Path("data/real.csv")
    destination.parent.mkdir()
    destination.touch()
    destination.chmod(0o660)
    Path("link.csv").symlink_to(destination)

    def check_partial_file():
        (partial_path,) = list_partial_paths(Path("link.csv"))
        assert partial_path.parent.name == "data" and not partial_path.stat().st_mode & stat.S_IROTH

    write_files(["link.csv"], True, check_partial_file)
    assert Path("link.csv").is_symlink() and destination.read_text() == "new link.csv"
    assert stat.S_IMODE(destination.stat().st_mode) == 0o660


@posix_only
def test_fifo_is_written_in_place():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_files(["pipe"])
        assert reader.read() == "new pipe" and Path("pipe").is_fifo()


@posix_only
def test_descriptor_redirected_to_a_file_is_appended_to():
    Path("log").write_text("old ")
    with Path("log").open("a") as file:
        Path("stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        check_outputs([Path("stdout")], None, overwrite=False)
        write_files(["stdout"])
        assert os.path.samestat(os.fstat(file.fileno()), Path("log").stat())
    assert Path("log").read_text() == "old new stdout"


def test_einval_from_a_stream_is_a_closed_pipe_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "stdout", Mock())
    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", Mock(return_value=Mock(**{"write.side_effect": OSError(errno.EINVAL, "")})))
        writer = LineWriter(Path("-"), OutputTransaction([]))
    with closing(writer), pytest.raises(ClosedPipeError), monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        writer.write("row\n")


@given(st.text("a.é顔😀", min_size=1, max_size=60), st.integers(1, 80), st.sampled_from(["", ".csv"]))
def test_partial_names_are_valid_and_distinct(text, repeat_count, suffix):
    stem = (text * repeat_count).encode()[:250].decode(errors="ignore")
    first, second = (next(generate_marked_paths(Path(f"{stem}{end}{suffix}"), "partial")).name for end in "xy")
    assert first != second and len(first.encode()) <= 255 and first.endswith(suffix)


@posix_only
def test_longest_name_is_written_and_a_longer_one_is_rejected_in_advance():
    name = "顔" * 83 + "aa.csv"
    write_files([name])
    assert list(read_files()) == [name]
    with pytest.raises(OutputError, match="too long"):
        check_outputs([Path(f"a{name}")], None, overwrite=False)
    (unused_path,) = choose_unused_paths(Path(), name, [".mp4"])
    assert len(unused_path.name.encode()) <= 255


def test_unused_paths_avoid_a_recording_in_progress():
    Path("a.partial.csv").touch()
    assert choose_unused_paths(Path(), "a", [".mp4", ".csv"]) == [Path("a (2).mp4"), Path("a (2).csv")]
