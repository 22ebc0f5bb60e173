"""One person's appearance, and the tests of whether a face is theirs.

A cheap descriptor verifies every frame. It cannot separate people in the same pose and lighting, so the signature
decides after any discontinuity. Both distances are 1 minus a correlation.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.geometry.landmarks import Box, are_duplicate_boxes, get_center_and_size
from mvface.model_bundle import SignatureBasis
from mvface.tracking.appearance import compute_descriptor, compute_similarity
from mvface.tracking.face_estimator import FaceState
from mvface.tracking.signature import FaceView, ViewGallery

_GALLERY_INTERVAL_S = 0.25
_GALLERY_SIZE = 12
_MIN_VERIFICATION_CONFIDENCE = 0.8  # the descriptor of a worse fit is unreliable

# The maximum descriptor distance is larger where other evidence supports the match.
_MAX_DISTANCE_AFTER_GAP = 0.55  # still tracked, after frames that could not be verified
_MAX_DISTANCE_CONSECUTIVE = 0.28  # still tracked, in consecutive frames
_MAX_DISTANCE_OVERLAPPING = 0.25  # lost, and detected again at the same position
_MAX_DISTANCE_GLOBAL = 0.2  # lost, and detected again anywhere
_MAX_CONSECUTIVE_INTERVAL_S = 0.11
_MIN_JUMP_DISTANCE = 0.05  # between consecutive frames; above it, the signature is checked too

# Adaptive thresholds for small, blurred or expressive faces: these gains times the identity's recent peak distance.
_ADAPTIVE_GAIN_CONSECUTIVE, _ADAPTIVE_GAIN_LOST = 3.0, 1.5
_PEAK_DECAY_TIME_CONSTANT_S = 2.0

_MAX_SIGNATURE_DISTANCE = 0.45  # when the signature is the only evidence
_MAX_SIGNATURE_DISTANCE_ACROSS_CUT = 0.55  # when a recent descriptor of another scene matches too
_MAX_SIGNATURE_DISTANCE_WITHIN_SCENE = 0.6  # when a recent descriptor of this scene matches too
# When the face continues a track that may have jumped. It accepts 95% of the training people's motion-blurred faces.
_MAX_SIGNATURE_DISTANCE_IN_MOTION = 0.75
MAX_MOTION_GAP_S = 0.5
_MAX_SPEED_PER_S = 10  # in face sizes: 1.5 m/s
_BOX_TOLERANCE = 0.5  # in face sizes, for both the position and the size


class Appearance(NamedTuple):
    """A face's appearance in one frame. It `is_reliable` if the fit is good enough to verify or to store."""

    descriptor: np.ndarray
    view: FaceView
    is_reliable: bool

    @classmethod
    def from_fit(cls, fit: Fit) -> Appearance:
        """Return the appearance of `fit`."""
        return cls(compute_descriptor(fit), FaceView(fit), fit.confidence >= _MIN_VERIFICATION_CONFIDENCE)


class Identity:
    """One person, who outlives a track. `face_state` holds their id.

    Their last track ended at `last_seen_s` in `last_box`, and `is_before_cut` if a scene cut has occurred since. It
    `may_have_jumped` if alignment lost it in fast motion or after dropped frames. Any other jump may be a cut.
    """

    def __init__(self, face_id: int, appearance: Appearance, time_s: float, basis: SignatureBasis) -> None:
        self.face_state = FaceState(face_id)
        self.last_seen_s = time_s
        self.last_box: Box = (0, 0, 0, 0)
        self.is_before_cut = self.may_have_jumped = False
        self._latest_descriptor, self._latest_time_s = appearance.descriptor, time_s
        self._gallery, self._gallery_time_s = deque([appearance.descriptor], _GALLERY_SIZE), time_s
        self._peak_frame_distance = self._peak_gallery_distance = 0.0
        self._views = ViewGallery(appearance.view, basis)

    def compute_gallery_distance(self, appearance: Appearance) -> float:
        """Return the distance from the descriptor of `appearance` to the nearest stored one."""
        stored_descriptors = self._latest_descriptor, *self._gallery
        return 1 - max(compute_similarity(appearance.descriptor, stored) for stored in stored_descriptors)

    def compute_match_margin(self, appearance: Appearance, box: Box | None, time_s: float) -> float:
        """Return the threshold minus the signature distance for a new face in `box`. Negative means no match.

        If `box` is None, as after a long absence, only the signature counts.
        """
        max_distance = _MAX_SIGNATURE_DISTANCE
        if box and self.is_before_cut:  # neither position nor recent variation says anything about another scene
            if self.compute_gallery_distance(appearance) <= _MAX_DISTANCE_GLOBAL:
                max_distance = _MAX_SIGNATURE_DISTANCE_ACROSS_CUT
        elif box and self._is_reachable(box, time_s):
            max_distance = _MAX_SIGNATURE_DISTANCE_IN_MOTION
        elif box:
            threshold = _MAX_DISTANCE_OVERLAPPING if are_duplicate_boxes(box, self.last_box) else _MAX_DISTANCE_GLOBAL
            adaptive_threshold = min(_ADAPTIVE_GAIN_LOST * self._peak_gallery_distance, _MAX_DISTANCE_AFTER_GAP)
            if self.compute_gallery_distance(appearance) <= max(threshold, adaptive_threshold):
                max_distance = _MAX_SIGNATURE_DISTANCE_WITHIN_SCENE
        return max_distance - min(self._views.compute_distances(appearance.view))

    def verify_and_update(
        self, appearance: Appearance, time_s: float, is_abrupt: bool, follows_drop: bool = False
    ) -> bool:
        """Return False if the tracked face has become another person's. Otherwise store `appearance`.

        `is_abrupt` says whether the whole frame changed abruptly, as at a scene cut, and `follows_drop` whether
        frames were dropped before it.
        """
        descriptor, view, is_reliable = appearance
        if is_abrupt and not (is_reliable and self._views.contains_match(view, _MAX_SIGNATURE_DISTANCE)):
            return False
        if is_reliable:
            distance = 1 - compute_similarity(descriptor, self._latest_descriptor)
            elapsed_s = abs(time_s - self._latest_time_s)
            is_consecutive = 0 < elapsed_s < _MAX_CONSECUTIVE_INTERVAL_S and not follows_drop
            adaptive_threshold = _ADAPTIVE_GAIN_CONSECUTIVE * self._peak_frame_distance
            threshold = _MAX_DISTANCE_CONSECUTIVE if is_consecutive else _MAX_DISTANCE_AFTER_GAP
            threshold = max(threshold, adaptive_threshold)
            is_unlike = distance > threshold and self.compute_gallery_distance(appearance) > threshold
            if is_unlike and not self._views.contains_match(view, _MAX_SIGNATURE_DISTANCE):
                return False
            # A cut between two people before one backdrop changes too little of the frame to be abrupt.
            is_jump = is_consecutive and distance > max(_MIN_JUMP_DISTANCE, adaptive_threshold)
            if is_jump and not self._views.contains_match(view, _MAX_SIGNATURE_DISTANCE_WITHIN_SCENE):
                return False
            self._update_gallery(appearance, 0.0 if is_abrupt else distance, elapsed_s, time_s)
        self.last_seen_s = time_s
        return True

    def resume_tracking(self, appearance: Appearance, time_s: float) -> None:
        """Record that a new track, which starts with `appearance`, belongs to this person."""
        if appearance.is_reliable:  # the next frame would fail verification against another scene's descriptor
            self._latest_descriptor, self._latest_time_s = appearance.descriptor, time_s
            self._views.latest = appearance.view
        self.last_seen_s, self.is_before_cut = time_s, False

    def _is_reachable(self, box: Box, time_s: float) -> bool:
        """Return whether this person's head could have moved to `box` since alignment lost it."""
        (x, y, size_px), (last_x, last_y, last_px) = get_center_and_size(box), get_center_and_size(self.last_box)
        elapsed_s = time_s - self.last_seen_s
        is_near = math.hypot(x - last_x, y - last_y) <= (_BOX_TOLERANCE + _MAX_SPEED_PER_S * elapsed_s) * last_px
        is_same_size = max(size_px, last_px) <= (1 + _BOX_TOLERANCE) * min(size_px, last_px)
        return self.may_have_jumped and elapsed_s <= MAX_MOTION_GAP_S and is_near and is_same_size

    def _update_gallery(self, appearance: Appearance, frame_distance: float, elapsed_s: float, time_s: float) -> None:
        descriptor, view, _ = appearance
        decay = math.exp(-elapsed_s / _PEAK_DECAY_TIME_CONSTANT_S)
        self._peak_frame_distance = max(frame_distance, decay * self._peak_frame_distance)
        self._peak_gallery_distance *= decay
        self._latest_descriptor, self._latest_time_s, self._views.latest = descriptor, time_s, view
        if abs(time_s - self._gallery_time_s) >= _GALLERY_INTERVAL_S:
            gallery_distance = 1 - compute_similarity(descriptor, self._gallery[-1])
            self._peak_gallery_distance = max(gallery_distance, self._peak_gallery_distance)
            self._gallery.append(descriptor)
            self._views.add_view(view)
            self._gallery_time_s = time_s
