"""The annotated copy of a single image."""

import io
from pathlib import Path

from PIL import Image

from mvface.errors import OutputError
from mvface.outputs.files.names import IMAGE_FORMAT_BY_SUFFIX
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.files.writing import stage_content
from mvface.outputs.sink import Sink, SinkContext
from mvface.rendering.annotator import annotate_frame
from mvface.result import Result


class ImageSink(Sink):
    """An image file in the format of its suffix."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        if context.source.duration_s is not None:
            raise OutputError(f"cannot write {path}: the source has several frames; write a video, such as an .mp4")
        self._path, self._context = path, context

    def write_result(self, result: Result) -> None:
        content = encode_annotated_image(result, self._context.config.layers, self._path)
        stage_content(self._path, content, self._context.transaction)


def encode_annotated_image(result: Result, layers: frozenset[str] | None, path: Path) -> bytes:
    """Return the image of `result` with the overlay `layers`, in the format of the suffix of `path`."""
    image, file = Image.fromarray(annotate_frame(result, layers)[..., ::-1]), io.BytesIO()
    with translate_write_errors(path):  # a higher PNG compression level would block the GUI
        image.save(file, IMAGE_FORMAT_BY_SUFFIX[path.suffix.lower()], quality=95, compress_level=1)
    return file.getvalue()
