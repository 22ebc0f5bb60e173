"""Describes a job for its Parquet file, and for the file beside its CSV. The keys are a stored format."""

import math
from typing import TYPE_CHECKING

import mvface
from mvface.model_bundle import load_models
from mvface.outputs.files.metadata import GENERATOR, Metadata
from mvface.sources.base import Source

if TYPE_CHECKING:
    from mvface.app.runtime.job import Job


def describe_job(job: Job, source: Source) -> Metadata:
    """Return the version, the models, the source and the settings with which `job` tracks the open `source`."""
    config = job.tracker_config
    return {
        "generator": GENERATOR,
        "version": mvface.__version__,
        "model_hash": load_models(config.models).model_hash,
        "source": source.name,  # unlike `job.source`, it has no credentials
        "settings": {
            "max_faces": config.max_faces,
            "method": str(config.method),
            "smoothing": config.smoothing,
            "focal_px": config.focal_px,
            "fps": job.folder_rate_hz,
            "independent": source.is_independent,
            "rotation_deg": job.rotation_deg,
            "start_s": job.time_range.start_s,
            "end_s": job.time_range.end_s if math.isfinite(job.time_range.end_s) else None,
            "realtime": job.realtime,
            "fields": sorted(map(str, job.field_groups)),
            "driver_monitor": job.monitor is not None,
        },
    }
