"""Prints benchmark results as Markdown tables, in the form that docs/benchmarks.md uses."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Measurement(NamedTuple):
    """A row of the summary table: the measurement's `name`, its `method`, and its formatted `result`."""

    name: str
    method: str
    result: str


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with the column names in `header` and the cells in `rows`, followed by a blank line."""
    header_line, *row_lines = ("| " + " | ".join(map(str, cells)) + " |" for cells in (header, *rows))
    separator_line = "|---" * len(header) + "|"
    print(header_line, separator_line, *row_lines, "", sep="\n", flush=True)
