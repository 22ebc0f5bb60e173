"""The multi-face tracker: updates the active tracks, and gives free slots to new faces."""

import itertools
import math
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from mvface.alignment.cascade import Fit, InitialEstimate
from mvface.face import Face
from mvface.geometry.landmarks import are_duplicate_boxes, compute_bounding_box
from mvface.geometry.shape_model import compute_rigid_displacement
from mvface.imaging.validation import validate_image
from mvface.model_bundle import load_models
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig
from mvface.tracking.face_estimator import FaceEstimator
from mvface.tracking.face_search import FaceSearch
from mvface.tracking.identity import MAX_MOTION_GAP_S, Appearance
from mvface.tracking.reidentification import IdentityRegistry
from mvface.tracking.scene_change import SceneChangeDetector
from mvface.tracking.track import Track
from mvface.tracking.warm_up import warm_up_cascade, warm_up_forests

_MIN_FAST_DISPLACEMENT = 0.1  # in face widths per frame, which blurs a face; a seated speaker stays below it
# Frames were dropped if an interval exceeds these.
_MAX_INTERVAL_RATIO = 1.5  # to the previous interval
_MAX_LIVE_INTERVAL_S = 0.05  # a steadily overloaded live source has no interval that stands out


class Tracker:
    """Tracks faces through the frames of one stream. Call `update` from one thread at a time.

    Args:
        max_faces: Maximum number of faces to track at once.
        method: "hybrid", "clm" or "smr".
        smoothing: Strength of the temporal filter; 0 disables it.
        smallest_share: Minimum width of a new face, as a fraction of the largest tracked face's width.
        focal_px: The camera's focal length, or None to estimate it from the image size.
        models: A model directory, or None for the bundled models.
        live: Whether latency matters more than prompt detection. If so, small faces are scanned for less often than
            every 0.4 s, and a person who is absent for over 3 s gets a new id.

    Raises:
        ValueError: An argument is out of range.
        ModelError: The model directory cannot be loaded.
    """

    def __init__(
        self,
        max_faces: int = DEFAULT_CONFIG.max_faces,
        method: str = DEFAULT_CONFIG.method,
        *,
        smoothing: float = DEFAULT_CONFIG.smoothing,
        smallest_share: float = DEFAULT_CONFIG.smallest_share,
        focal_px: float | None = None,
        models: str | PathLike[str] | None = None,
        live: bool = False,
    ) -> None:
        # Any thread may assign a new value, which applies from the next frame on. Its `models` is not read again.
        self.config = TrackerConfig(max_faces, method, smoothing, smallest_share, focal_px, models)
        self._models = load_models(models)
        self._estimator = FaceEstimator(self._models)
        self._is_live = live
        self.reset()
        warm_up_cascade(self._models)
        warm_up_forests(self._models, method)

    def reset(self) -> None:
        """Forget every face and person, as before the first frame. Ids count from 0 again."""
        self._tracks: list[Track] = []
        self._identities = IdentityRegistry(self._models.signature_basis, keeps_archive=not self._is_live)
        self._search = FaceSearch(self._models, self._is_live)
        self._scene_changes = SceneChangeDetector()
        self._is_cut = False  # whether the latest frame is a scene cut
        self._time_s = self._last_drop_s = -math.inf
        self._interval_s = math.inf
        self._frame_shape: tuple[int, ...] = ()

    def configure(
        self, max_faces: int | None = None, method: str | None = None, smoothing: float | None = None
    ) -> None:
        """Change the given settings from the next frame on, or raise `ValueError`. Any thread may call this."""
        changes: dict[str, Any] = {"max_faces": max_faces, "method": method, "smoothing": smoothing}
        self.config = replace(self.config, **{name: value for name, value in changes.items() if value is not None})

    def update(self, image: np.ndarray, time_s: float) -> list[Face]:
        """Track the faces in the next frame.

        Args:
            image: A grayscale, BGR or BGRA uint8 array. It is not modified.
            time_s: The frame's timestamp. Prediction, smoothing and detection scheduling depend on it.

        Returns:
            The faces, by ascending id.

        Raises:
            TypeError: `image` is not a uint8 array.
            ValueError: The shape of `image` is invalid, or `time_s` is not finite.
        """
        image, config = validate_image(image), self.config
        elapsed_s = self._start_frame(image, time_s, config.max_faces)
        # A live source is never a slide show, and noise in the dark must not cause a full scan of every frame.
        is_abrupt = self._scene_changes.detect_abrupt_change(image, self._is_cut and not self._is_live)
        motion_s = 0.0 if is_abrupt else elapsed_s  # no motion is predicted across a possible cut

        estimates = [track.predict_estimate(image, motion_s) for track in self._tracks]
        self._align_tracks(image, estimates, motion_s, config.method)
        self._verify_identities(is_abrupt)
        self._detect_faces(image, config)
        fits = [track.fit for track in self._tracks]
        states = [track.identity.face_state for track in self._tracks]
        return self._estimator.estimate_faces(fits, states, image, config, elapsed_s)

    @property
    def has_absent_people(self) -> bool:
        """Whether someone who is not tracked now could get their id back."""
        return self._identities.has_absent_people

    def restore_id(self, face_id: int, first_seen_s: float) -> int | None:
        """Compare the tracked face `face_id` again with those who left before `first_seen_s`, when it appeared.

        Returns:
            The matching person's id, which the face has from the next frame on, or None if there is no match.
        """
        for track in self._tracks:
            state, appearance = track.identity.face_state, track.appearance
            if state.face_id == face_id and appearance.is_reliable:
                if earlier := self._identities.take_earlier_identity(appearance, first_seen_s):
                    state.face_id = earlier.face_state.face_id
                    track.identity, earlier.face_state = earlier, state  # the filters continue
                    earlier.resume_tracking(appearance, self._time_s)
                    self._sort_tracks()
                    return state.face_id
                break
        return None

    def _start_frame(self, image: np.ndarray, time_s: float, max_faces: int) -> float:
        """Discard the state that does not apply to this frame, and return the time since the previous one."""
        if not math.isfinite(time_s):
            raise ValueError(f"time_s must be a finite number of seconds, got {time_s!r}")
        elapsed_s, self._time_s = float(time_s - self._time_s), float(time_s)
        max_interval_s = min(
            _MAX_INTERVAL_RATIO * self._interval_s, _MAX_LIVE_INTERVAL_S if self._is_live else math.inf
        )
        if elapsed_s > max_interval_s and self._tracks:
            self._last_drop_s = self._time_s
        self._interval_s = elapsed_s
        is_resized, self._frame_shape = image.shape[:2] != self._frame_shape, image.shape[:2]
        self._identities.archive_expired(time_s)
        for track in self._tracks[0 if is_resized else max_faces :]:
            self._end_track(track)
        if is_resized or elapsed_s <= 0:
            self._search = FaceSearch(self._models, self._is_live)
        return elapsed_s

    def _align_tracks(self, image: np.ndarray, estimates: list[InitialEstimate], elapsed_s: float, method: str) -> None:
        """Refine each track's estimate, and end the tracks that lose their face."""
        aligner, tracks = self._models.aligner, self._tracks.copy()
        fits = aligner.refine_fits(estimates, [track.fit for track in tracks], method) if tracks else []
        for track, (_, predicted), fit in zip(tracks, estimates, fits, strict=True):
            if not track.update_fit(fit, image, elapsed_s, aligner, method):
                is_fast = compute_rigid_displacement(track.fit.params, predicted) > _MIN_FAST_DISPLACEMENT
                is_fast |= not track.appearance.is_reliable  # a blurred fit also resets the track's velocity
                self._end_track(track, may_have_jumped=is_fast or self._time_s - self._last_drop_s <= MAX_MOTION_GAP_S)
        if len(self._tracks) > 1:
            self._suppress_duplicate_tracks()

    def _suppress_duplicate_tracks(self) -> None:
        """When heads cross, both tracks converge on the front one. Keep the track whose identity matches it better."""
        circles = [(track, track.fit.params[2:4].tolist(), track.width_px) for track in self._tracks]
        for (first, center1, width1), (second, center2, width2) in itertools.combinations(circles, 2):
            if math.dist(center1, center2) > width1 + width2 or first not in self._tracks or second not in self._tracks:
                continue
            if are_duplicate_boxes(first.box, second.box):
                self._end_track(max(first, second, key=lambda t: t.identity.compute_gallery_distance(t.appearance)))

    def _verify_identities(self, is_abrupt: bool) -> None:
        """End the tracks that now show another person. An abrupt change is a scene cut unless every person remains."""
        track_count, follows_drop = len(self._tracks), self._last_drop_s == self._time_s
        for track in self._tracks.copy():
            if not track.identity.verify_and_update(track.appearance, self._time_s, is_abrupt, follows_drop):
                self._end_track(track)
            elif is_abrupt:
                track.identity.face_state.reset_filters()
        has_identity_changed = len(self._tracks) < track_count
        self._is_cut = is_abrupt and (has_identity_changed or not self._tracks)
        if self._is_cut:
            self._identities.mark_scene_cut()
        if self._is_cut or has_identity_changed:
            self._search = FaceSearch(self._models, self._is_live)

    def _detect_faces(self, image: np.ndarray, config: TrackerConfig) -> None:
        """Give the free slots to new faces or, if there is none, replace the smallest face by a much larger one."""
        if free_slot_count := config.max_faces - len(self._tracks):
            lost = [identity for identity in self._identities.lost_identities if not identity.is_before_cut]
            faces = self._search.find_new_faces(image, self._time_s, self._tracks, lost, config.smallest_share)
            if fits := list(itertools.islice(faces, free_slot_count)):
                self._start_tracks(fits)
        elif larger_fit := self._search.find_larger_face(image, self._time_s, self._tracks):
            self._start_tracks([larger_fit])  # first, so that it cannot inherit the id of a face that is still visible
            if len(self._tracks) > config.max_faces:
                self._end_track(min(self._tracks, key=lambda track: track.width_px))

    def _start_tracks(self, fits: list[Fit]) -> None:
        faces = [(Appearance.from_fit(fit), compute_bounding_box(fit.points)) for fit in fits]
        identities = self._identities.assign_identities(faces, [track.box for track in self._tracks], self._time_s)
        for fit, (appearance, _), identity in zip(fits, faces, identities, strict=True):
            if identity:
                self._tracks.append(Track(fit, appearance, identity))
        self._sort_tracks()

    def _end_track(self, track: Track, may_have_jumped: bool = False) -> None:
        self._tracks.remove(track)
        self._identities.mark_lost(track.identity, track.box, may_have_jumped)

    def _sort_tracks(self) -> None:
        self._tracks.sort(key=lambda track: track.identity.face_state.face_id)
