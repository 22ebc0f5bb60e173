"""The interface of every output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mvface.errors import OutputError
from mvface.outputs.completeness import Completeness
from mvface.outputs.config import OutputConfig
from mvface.outputs.fields import OutputField
from mvface.outputs.files.metadata import Metadata
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.writing import LineWriter
from mvface.result import Result
from mvface.sources.base import Source


@dataclass(frozen=True)
class SinkContext:
    """What the sinks of one run share.

    Attributes:
        config: The outputs' settings.
        transaction: Stages the files. The caller commits it after the sinks are closed.
        source: The source of the results. It has delivered a frame.
        fields: The fields of the tables.
        metadata: Describes the run's version, models, source and settings.
        completeness: How much of the source has been written. It is final when the sinks close.
        end_s: The end of the requested time range.
    """

    config: OutputConfig
    transaction: OutputTransaction
    source: Source
    fields: Sequence[OutputField]
    metadata: Metadata = field(default_factory=dict)
    completeness: Completeness = field(default_factory=Completeness)
    end_s: float = math.inf

    def describe_run(self) -> Metadata:
        """Return `metadata` with `completeness`."""
        return self.metadata | {"completeness": self.completeness.to_dict()}


class InapplicableOutputError(OutputError):
    """A sink's constructor found that this kind of source has no such output."""


class Sink(Protocol):
    """An output, constructed from its target and a `SinkContext`. Any failure to write raises `OutputError`."""

    def write_result(self, result: Result) -> None:
        """Add the next frame."""

    def close(self) -> None:
        """Finalize the output. This is also called after an error."""
        return


class TextSink(Sink):
    """A sink that writes lines to the file `path`. Subclasses override one or both `format` methods."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        self._file = LineWriter(path, context.transaction)

    def format_result(self, result: Result) -> str:
        """Return the lines to write for `result`."""
        return ""

    def format_end(self) -> str:
        """Return the lines to write after the last result."""
        return ""

    def write_result(self, result: Result) -> None:
        self._file.write(self.format_result(result))

    def close(self) -> None:
        try:
            self._file.write(self.format_end())
        finally:
            self._file.close()
