"""Writes an aligned JPEG crop of every face into a directory."""

from pathlib import Path

import simplejpeg

from mvface.outputs.files.names import CROP_NAME_PATTERN, shorten_stem
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.images.face_crop import align_face
from mvface.outputs.sink import Sink, SinkContext
from mvface.result import Result

_SUFFIX = ".jpg"
_JPEG_QUALITY = 95


class CropSink(Sink):
    """Names each crop by the `frame` and `face_id` of its CSV row and, for an image source, by the image."""

    def __init__(self, directory: Path, context: SinkContext) -> None:
        self._directory = directory
        self._partial_directory = context.transaction.stage_directory(directory, CROP_NAME_PATTERN)

    def write_result(self, result: Result) -> None:
        for face in result.faces:
            stem = f"frame_{result.index + 1:06}_face_{face.id}" + (f"_{result.file.stem}" if result.file else "")
            path = self._partial_directory / (shorten_stem(stem, len(_SUFFIX)) + _SUFFIX)
            jpeg = simplejpeg.encode_jpeg(align_face(result.image, face), _JPEG_QUALITY, "BGR")
            with translate_write_errors(self._directory):
                try:
                    path.write_bytes(jpeg)
                except OSError:
                    path.unlink(missing_ok=True)  # a truncated JPEG would look like a valid one
                    raise
