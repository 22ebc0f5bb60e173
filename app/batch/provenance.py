"""Identifies the inputs that produced an output, so that a rerun recognizes stale results.

The keys are part of the journal's format.
"""

import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import mvface
from mvface.app.runtime.job import Job
from mvface.errors import SourceError
from mvface.sources.paths import is_image_file, list_directory

type Provenance = dict[str, Any]


def compute_provenance(clip: Path, job: Job, model_hash: str) -> Provenance:
    """Return a record that changes with `clip`, the settings of `job`, `model_hash` and mvface's version.

    Raises:
        SourceError: `clip` cannot be read.
    """
    frame_paths = list(filter(is_image_file, list_directory(clip))) if clip.is_dir() else []
    try:
        stats = [path.stat() for path in (frame_paths or [clip])]
    except OSError as error:
        raise SourceError(f"cannot read {error.filename}: {error.strerror}") from error
    return {
        "version": mvface.__version__,
        "model_hash": model_hash,
        "clip": [sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)],
        "frame_names": zlib.crc32(os.fsencode("/".join(path.name for path in frame_paths))),
        "settings": job.describe_settings(),
        "driver": job.driver_options and json.dumps(asdict(job.driver_options)),
        "layers": None if job.outputs.layers is None else sorted(job.outputs.layers),
    }


def is_from_other_clip_version(recorded: Provenance, expected: Provenance) -> bool:
    """Return whether the clip's size or modification time in `recorded` is known, and differs from `expected`."""
    return "clip" in recorded and recorded["clip"] != expected["clip"]


def describe_mismatch(recorded: Provenance, expected: Provenance) -> str:
    """Return why an output with the provenance `recorded` is stale, as a predicate of a sentence."""
    if not recorded:
        return "is from a run that did not finish"
    if recorded.get("version") != expected["version"]:
        return "was written by another version of mvface"
    if recorded.get("model_hash") != expected["model_hash"]:
        return "was written with other models"
    if is_from_other_clip_version(recorded, expected) or recorded.get("frame_names") != expected["frame_names"]:
        return "was written from another version of its clip"
    return "was written with other settings"
