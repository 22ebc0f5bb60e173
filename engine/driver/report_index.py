"""The page that lists the reports of a batch. Each report holds its own summary, so a resumed batch lists them all."""

import html
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from mvface.driver.report import ReportSummary, render_template
from mvface.outputs.files.writing import write_file
from mvface.utils.formatting import escape_control_characters

_HEAD_BYTE_COUNT = 16_384


def write_report_index(directory: Path, report_paths: list[Path], unreported_names: list[str]) -> Path:
    """Write the index of `report_paths`, which are in `directory`, and of the clips in `unreported_names`.

    Returns:
        `index.html`, or a numbered name if another file has that one. Only an earlier index is replaced.

    Raises:
        OutputError: The page cannot be written.
    """
    reports = [
        (escape_control_characters(path.name), quote(os.fsencode(path.name)), _read_summary(path))
        for path in sorted(report_paths)
    ]
    names = [escape_control_characters(name) for name in unreported_names]
    paths = (directory / ("index.html" if number == 1 else f"index ({number}).html") for number in itertools.count(1))
    index_path = next(path for path in paths if not os.path.lexists(path) or _read_meta_tag(path, "mvface-index"))
    write_file(index_path, render_template("report_index.html", reports=reports, unreported_names=names))
    return index_path


def _read_summary(path: Path) -> ReportSummary | None:
    with suppress(msgspec.DecodeError):  # the report is from 0.2.0, or was edited
        return msgspec.json.decode(_read_meta_tag(path, "mvface-summary"), type=ReportSummary)
    return None


def _read_meta_tag(path: Path, name: str) -> str:
    """Return the content of the meta tag `name` in the page at `path`, or an empty string."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(_HEAD_BYTE_COUNT).decode(errors="replace")
        if match := re.search(f'<meta name="{name}" content="([^"]*)">', head):
            return html.unescape(match[1])
    return ""
