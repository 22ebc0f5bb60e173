"""Writes an aligned JPEG crop of every face into a directory."""

import os
import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path

import simplejpeg

from mvface.outputs.files.names import CROP_NAME_PATTERN, shorten_stem
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.images.face_crop import align_face
from mvface.outputs.sink import Sink, SinkContext
from mvface.result import Result

_SUFFIX = ".jpg"
_JPEG_QUALITY = 95
_COMMENT_START = b"\xff\xfe\x00\x11mvface "  # the marker, the length, and the text before a checksum
_END_MARKER = b"\xff\xd9"


class CropSink(Sink):
    """Names each crop by the `frame` and `face_id` of its CSV row and, for an image source, by the image."""

    def __init__(self, directory: Path, context: SinkContext) -> None:
        self._directory = directory
        self._partial_directory = context.transaction.stage_directory(directory, CROP_NAME_PATTERN, _has_own_mark)

    def write_result(self, result: Result) -> None:
        for face in result.faces:
            stem = f"frame_{result.index + 1:06}_face_{face.id}" + (f"_{result.file.stem}" if result.file else "")
            path = self._partial_directory / (shorten_stem(stem, len(_SUFFIX)) + _SUFFIX)
            jpeg = simplejpeg.encode_jpeg(align_face(result.image, face), _JPEG_QUALITY, "BGR")
            image_data = jpeg.removesuffix(_END_MARKER)
            with translate_write_errors(self._directory):
                try:
                    path.write_bytes(image_data + _compute_mark(path, image_data))
                except OSError:
                    path.unlink(missing_ok=True)  # a truncated JPEG would look like a valid one
                    raise


def _compute_mark(path: Path, image_data: bytes) -> bytes:
    """Return the end of a crop's file: a comment that no longer matches once the file is edited or renamed."""
    checksum = zlib.crc32(os.fsencode(unicodedata.normalize("NFC", path.name)) + image_data)
    return _COMMENT_START + b"%08x" % checksum + _END_MARKER


def _has_own_mark(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            image_data, separator, end = path.read_bytes().rpartition(_COMMENT_START)
            return separator + end == _compute_mark(path, image_data)
    return False
