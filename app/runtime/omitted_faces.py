"""Notices the faces that a tracker omits: once its slots are in use, it scans only for much larger ones."""

from collections import defaultdict

from mvface.detection.detector import get_pyramid_levels
from mvface.detection.rejection_cache import RejectionCache
from mvface.detection.score_map import IncrementalScoreMap
from mvface.geometry.landmarks import get_center_and_size
from mvface.model_bundle import load_models
from mvface.result import Result
from mvface.tracking.config import TrackerConfig
from mvface.tracking.initialization import verify_detections

_SCAN_INTERVAL_S = 2.0
_MIN_SIZE_RATIO = 0.5  # of the smallest tracked face; each halving costs four times as much


class OmittedFaceCheck:
    """Scans one frame every few seconds, on the thread that consumes the results."""

    def __init__(self) -> None:
        self._scan_time_s = 0.0
        self._scan_max_faces = 0
        self._has_omitted_faces = False

    def update(self, result: Result, config: TrackerConfig) -> bool:
        """Return whether the latest scan found a face besides those that `config` lets the tracker follow."""
        if result.is_independent or len(result.faces) < config.max_faces:
            self._has_omitted_faces = False
        elif config.max_faces != self._scan_max_faces or not 0 <= result.time_s - self._scan_time_s < _SCAN_INTERVAL_S:
            self._scan_time_s, self._scan_max_faces = result.time_s, config.max_faces
            models, image, boxes = (
                load_models(config.models),
                result.tracking_image,
                [face.box for face in result.faces],
            )
            levels = get_pyramid_levels(image, _MIN_SIZE_RATIO * min(get_center_and_size(box)[2] for box in boxes))
            detections = models.detector.detect_faces(image, levels, defaultdict(IncrementalScoreMap))
            fits = verify_detections(models.aligner, image, detections, RejectionCache(), boxes)
            self._has_omitted_faces = next(fits, None) is not None
        return self._has_omitted_faces
