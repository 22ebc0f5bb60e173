"""Decides when and where a tracker scans for faces that it does not track yet."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.detection.detector import Detection, ScanHistory
from mvface.detection.rejection_cache import RejectionCache
from mvface.detection.scheduling import DetectionScheduler
from mvface.detection.score_map import IncrementalScoreMap
from mvface.geometry.landmarks import get_center_and_size
from mvface.geometry.shape_model import get_face_width_px
from mvface.model_bundle import ModelBundle
from mvface.tracking.identity import Identity
from mvface.tracking.initialization import verify_detections
from mvface.tracking.track import Track

_LOCAL_REDETECTION_WINDOW_S = 0.5  # for this long after a face is lost, its last position is scanned in every frame
_MIN_SIDEWAYS_FACE_PX = 68  # omits the finest level, which would be three quarters of a sideways scan's cost

# A face must be this much wider than a tracked one to take its slot, so two similar faces never alternate.
_REPLACEMENT_WIDTH_RATIO = 1.5
_REPLACEMENT_PROPOSAL_RATIO = 1.2  # the detector's box size is only approximate
_REPLACEMENT_SCAN_RATIO = 1.75  # selects the levels. The finest usually covers smaller faces too


class FaceSearch:
    """The detection state of one continuous scene. A new instance scans every pyramid level in its first frame."""

    def __init__(self, models: ModelBundle, is_live: bool) -> None:
        self._models = models
        self._scheduler, self._sideways_scheduler = DetectionScheduler(is_live), DetectionScheduler(is_live)
        self._history: ScanHistory = defaultdict(IncrementalScoreMap)
        self._rejections = RejectionCache()
        self._was_larger_face_seen = False

    def find_new_faces(
        self,
        image: np.ndarray,
        time_s: float,
        tracks: Sequence[Track],
        lost_identities: Sequence[Identity],
        min_size_ratio: float,
    ) -> Iterator[Fit]:
        """Lazily yield the untracked faces in the scans that are due.

        The last positions of `lost_identities` are scanned first. While there are none, faces under `min_size_ratio`
        of the largest track are not scanned for.
        """
        detector = self._models.detector
        all_tracks_active = bool(tracks) and not lost_identities
        min_face_px = min_size_ratio * max(track.width_px for track in tracks) if all_tracks_active else 0
        levels = self._scheduler.take_due_levels(image, time_s, all_tracks_active, min_face_px)
        if not levels and not any(time_s - lost.last_seen_s < _LOCAL_REDETECTION_WINDOW_S for lost in lost_identities):
            return
        nearby = (proposal for lost in lost_identities for proposal in detector.detect_near_box(image, lost.last_box))
        detections = itertools.chain(nearby, detector.detect_faces(image, levels, self._history))
        has_upright_face = bool(tracks)
        for fit in self._verify_detections(image, time_s, detections, tracks):
            has_upright_face = True
            yield fit
        if not has_upright_face:
            levels = self._sideways_scheduler.take_due_levels(image, time_s, True, _MIN_SIDEWAYS_FACE_PX)
            sideways_detections = detector.detect_sideways_faces(image, levels, self._history)
            yield from self._verify_detections(image, time_s, sideways_detections, tracks)

    def find_larger_face(self, image: np.ndarray, time_s: float, tracks: Sequence[Track]) -> Fit | None:
        """Return a face that is much larger than the smallest of `tracks`, once two consecutive scans have found it."""
        if not self._scheduler.is_scan_possible(time_s, is_low_rate=True):
            return None
        smallest_px = min(track.width_px for track in tracks)
        levels = self._scheduler.take_due_levels(image, time_s, True, _REPLACEMENT_SCAN_RATIO * smallest_px)
        if not levels:
            return None
        detections = (
            detection
            for detection in self._models.detector.detect_faces(image, levels, self._history)
            if get_center_and_size(detection.box)[2] >= _REPLACEMENT_PROPOSAL_RATIO * smallest_px
        )
        was_seen, self._was_larger_face_seen = self._was_larger_face_seen, False
        for fit in self._verify_detections(image, time_s, detections, tracks):
            if get_face_width_px(fit.params) >= _REPLACEMENT_WIDTH_RATIO * smallest_px:
                self._was_larger_face_seen = True
                return fit if was_seen else None
        return None

    def _verify_detections(
        self,
        image: np.ndarray,
        time_s: float,
        detections: Iterable[Detection],
        tracks: Sequence[Track],
    ) -> Iterator[Fit]:
        self._rejections.set_time(time_s)
        tracked_boxes = [track.box for track in tracks]
        return verify_detections(self._models.aligner, image, detections, self._rejections, tracked_boxes)
