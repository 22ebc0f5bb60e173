"""What the command prints on a terminal, and how it responds to Ctrl-C and to a closed terminal."""

import logging
import os
import signal
import unicodedata

from hypothesis import given
from hypothesis import strategies as st
from process_support import requires_posix, send_ctrl_c, start_process
from support import COMMAND, assert_cli_error, decode_video, read_csv, wait_until

from mvface.app.runtime.log_handler import configure_logging
from mvface.app.runtime.progress import create_progress, print_message
from mvface.utils.formatting import escape_control_characters

NAME = "a\x1b[2J\n\x9b\u202e.mp4"
ESCAPED_NAME = r"a\x1b[2J\n\x9b\u202e.mp4"


def has_rows(directory):
    return any(path.stat().st_size > 5000 for path in directory.glob("*.csv"))


@given(st.text(st.characters(exclude_categories=())))
def test_escaped_text_is_one_encodable_line_and_escaping_is_idempotent(text):
    escaped = escape_control_characters(text)
    assert not {unicodedata.category(character) for character in escaped} & {"Cc", "Cs", "Zl", "Zp"}
    assert escape_control_characters(escaped) == escaped


def test_printable_text_is_unchanged():
    text = "C:\\vid\u00e9o\\\u9854\u3000\U0001f468\u200d\U0001f4bb [1].mp4"
    assert escape_control_characters(text) == text


def test_errors_are_escaped(run_cli):
    assert_cli_error(run_cli("track", NAME), ESCAPED_NAME)
    assert ESCAPED_NAME in run_cli("cameras", NAME).stderr


def test_messages_and_log_records_are_escaped(capsys, monkeypatch):
    print_message(create_progress(), NAME)
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        configure_logging()
        logging.getLogger("mvface").warning("lost %s", NAME)
    assert capsys.readouterr().err == f"{ESCAPED_NAME}\nmvface: lost {ESCAPED_NAME}\n"


def test_ctrl_c_finalizes_the_outputs(tmp_path):
    command = [*COMMAND, "track", "demo", "--realtime", "--video", "out.mp4", "--csv", "out.csv"]
    with start_process(command, cwd=tmp_path) as process:
        send_ctrl_c(process, lambda: has_rows(tmp_path))
    assert process.returncode == 130
    assert 0 < len(decode_video(tmp_path / "out.mp4")) == len(read_csv(tmp_path / "out.csv")) < 240


@requires_posix
def test_report_is_written_after_the_terminal_closes(tmp_path):
    controller_descriptor, terminal_descriptor = os.openpty()
    command = [*COMMAND, "monitor", "demo", "--realtime", "--csv", "out.csv", "--report", "out.html"]
    with start_process(command, cwd=tmp_path, stderr=terminal_descriptor) as process:
        os.close(terminal_descriptor)
        wait_until(lambda: has_rows(tmp_path))
        os.close(controller_descriptor)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 128 + signal.SIGHUP
    assert "</html>" in (tmp_path / "out.html").read_text()
