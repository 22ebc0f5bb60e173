"""The CSV, JSON Lines and .pts outputs."""

from pathlib import Path

from mvface.face import get_largest_face
from mvface.outputs.files.writing import stage_content
from mvface.outputs.sink import Sink, SinkContext, TextSink
from mvface.outputs.tables.serialization import CsvFormatter, JsonFormatter
from mvface.result import Result


class CsvSink(TextSink):
    """One row per face and frame."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        super().__init__(path, context)
        self._formatter = CsvFormatter(context.fields)
        self._file.write(self._formatter.header)

    def format_result(self, result: Result) -> str:
        return self._formatter.format_rows(result)


class JsonLinesSink(TextSink):
    """One line per frame."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        super().__init__(path, context)
        self._formatter = JsonFormatter(context.fields)

    def format_result(self, result: Result) -> str:
        return self._formatter.format_line(result)


class PtsSink(Sink):
    """The first frame's largest face in iBUG's format, whose pixel coordinates are one-based."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        self._path, self._transaction = path, context.transaction
        self._is_written = False

    def write_result(self, result: Result) -> None:
        if self._is_written:
            return
        self._is_written = True
        if face := get_largest_face(result.faces):
            rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in face.landmarks.tolist())
            stage_content(self._path, f"version: 1\nn_points: {len(face.landmarks)}\n{{\n{rows}}}\n", self._transaction)
        else:
            self._transaction.omitted_targets[self._path] = "the image has no face"
