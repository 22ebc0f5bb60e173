"""The JSON file beside a CSV file that records how it was produced."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mvface.errors import OutputError
from mvface.outputs.files.names import is_stream, shorten_stem
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.files.writing import write_file

type Metadata = dict[str, Any]

GENERATOR = "mvface"  # the value of the key "generator", which marks a file that may be replaced

_SUFFIX = ".meta.json"
_MAX_FILE_BYTE_COUNT = 2**20

_logger = logging.getLogger(__name__)


def get_metadata_path(csv_path: Path) -> Path:
    """Return the path of the metadata file of `csv_path`."""
    return csv_path.with_name(shorten_stem(csv_path.name, len(_SUFFIX)) + _SUFFIX)


def write_metadata_file(csv_path: Path, metadata: Metadata) -> None:
    """Write `metadata` beside the committed file `csv_path`, unless that is a stream.

    It replaces only an earlier metadata file. A failure is logged as a warning, because the results are complete.
    """
    try:
        with translate_write_errors(csv_path):
            if is_stream(csv_path):
                return
        path = get_metadata_path(csv_path)
        exists = os.path.lexists(path)
        if exists and not _is_metadata_file(path):
            raise OutputError(f"cannot write {path}: it exists, and mvface did not write it")
        write_file(path, json.dumps(metadata, indent=2) + "\n", overwrite=exists)
    except OutputError as error:
        _logger.warning("the settings of %s are not recorded: %s", csv_path, error)


def _is_metadata_file(path: Path) -> bool:
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_FILE_BYTE_COUNT:
            content = json.loads(path.read_bytes())
            return isinstance(content, dict) and content.get("generator") == GENERATOR
    return False
