"""The multi-face tracker: updates the active tracks, and gives free slots to new faces."""

import itertools
import math
from dataclasses import replace
from os import PathLike

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.face import Face
from mvface.geometry.landmarks import are_duplicate_boxes, compute_bounding_box
from mvface.imaging.validation import validate_image
from mvface.model_bundle import load_models
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig
from mvface.tracking.face_estimator import FaceEstimator
from mvface.tracking.face_search import FaceSearch
from mvface.tracking.identity import Appearance
from mvface.tracking.initialization import MIN_SCORE_IMAGE, MIN_SCORE_VIDEO
from mvface.tracking.reidentification import IdentityRegistry
from mvface.tracking.scene_change import SceneChangeDetector
from mvface.tracking.track import Track
from mvface.tracking.warm_up import warm_up_cascade, warm_up_forests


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
        self._tracks: list[Track] = []
        self._identities = IdentityRegistry(keeps_archive=not live)
        self._is_live = live
        self._search = FaceSearch(self._models, live)
        self._scene_changes = SceneChangeDetector()
        self._follows_cut = False
        self._time_s = -math.inf
        self._frame_shape: tuple[int, ...] = ()
        warm_up_cascade(self._models)
        warm_up_forests(self._models, method)

    @classmethod
    def from_config(cls, config: TrackerConfig, live: bool = False) -> Tracker:
        """Create a tracker with the settings in `config`, and the constructor's argument `live`."""
        return cls(**vars(config), live=live)

    def configure(self, max_faces: int, method: str, smoothing: float) -> None:
        """Change three of the constructor's arguments from the next frame on. Any thread may call this.

        Raises:
            ValueError: `max_faces`, `method` or `smoothing` is out of range.
        """
        self.config = replace(self.config, max_faces=max_faces, method=method, smoothing=smoothing)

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
        if not math.isfinite(time_s):
            raise ValueError(f"time_s must be a finite number of seconds, got {time_s!r}")
        elapsed_s, self._time_s = float(time_s - self._time_s), float(time_s)
        is_same_size, self._frame_shape = image.shape[:2] == self._frame_shape, image.shape[:2]
        self._identities.archive_expired(time_s)
        max_track_count = config.max_faces if is_same_size else 0  # positions are invalid in a frame of another size
        for track in self._tracks[max_track_count:]:
            self._end_track(track)

        # A live source is never a slide show, and noise in the dark must not cause a full scan of every frame.
        is_abrupt = self._scene_changes.detect_abrupt_change(image, self._follows_cut and not self._is_live)
        has_identity_changed = self._update_tracks(image, elapsed_s, config, is_abrupt) if self._tracks else False
        is_cut = is_abrupt and (has_identity_changed or not self._tracks)
        if is_cut:
            self._identities.mark_scene_cut()
        if is_cut or has_identity_changed or not is_same_size or elapsed_s <= 0:
            self._search = FaceSearch(self._models, self._is_live)
        # In a slide show, no later frame will give a better view of a face.
        min_score = MIN_SCORE_IMAGE if is_cut and self._follows_cut else MIN_SCORE_VIDEO
        self._follows_cut = is_cut

        if len(self._tracks) < config.max_faces:
            self._fill_free_slots(image, config, min_score)
        elif larger_fit := self._search.find_larger_face(image, self._time_s, self._tracks):
            self._start_tracks([larger_fit])  # first, so that it cannot inherit the id of a face that is still visible
            if len(self._tracks) > config.max_faces:
                self._end_track(min(self._tracks, key=lambda track: track.width_px))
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

    def _sort_tracks(self) -> None:
        self._tracks.sort(key=lambda track: track.identity.face_state.face_id)

    def _end_track(self, track: Track) -> None:
        self._tracks.remove(track)
        self._identities.mark_lost(track.identity, track.box)

    def _update_tracks(self, image: np.ndarray, elapsed_s: float, config: TrackerConfig, is_abrupt: bool) -> bool:
        """Align every track to `image`, and end those that fail. Returns whether any now shows another person."""
        aligner, tracks = self._models.aligner, self._tracks.copy()
        if is_abrupt:  # possibly a cut, so neither predict nor smooth across it
            elapsed_s = 0.0
            for track in tracks:
                track.identity.face_state.reset_filters()
        estimates = [track.predict_estimate(image, elapsed_s) for track in tracks]
        fits = aligner.refine_fits(estimates, [track.fit for track in tracks], config.method)
        for track, fit in zip(tracks, fits, strict=True):
            if not track.update_fit(fit, image, elapsed_s, aligner):
                self._end_track(track)
        if len(self._tracks) > 1:
            self._suppress_duplicate_tracks()
        has_identity_changed = False
        for track in self._tracks.copy():
            if not track.identity.verify_and_update(track.appearance, self._time_s, is_abrupt):
                self._end_track(track)
                has_identity_changed = True
        return has_identity_changed

    def _suppress_duplicate_tracks(self) -> None:
        """When heads cross, both tracks converge on the front one. Keep the track whose identity matches it better."""
        circles = [(track, track.fit.params[2:4].tolist(), track.width_px) for track in self._tracks]
        for (first, center1, width1), (second, center2, width2) in itertools.combinations(circles, 2):
            if math.dist(center1, center2) > width1 + width2 or first not in self._tracks or second not in self._tracks:
                continue
            if are_duplicate_boxes(first.box, second.box):
                occluded = max(first, second, key=lambda t: t.identity.compute_gallery_distance(t.appearance))
                self._end_track(occluded)

    def _fill_free_slots(self, image: np.ndarray, config: TrackerConfig, min_score: float) -> None:
        lost_identities = [lost for lost in self._identities.lost_identities if not lost.is_before_cut]
        new_faces = self._search.find_new_faces(
            image, self._time_s, self._tracks, lost_identities, config.smallest_share, min_score
        )
        if fits := list(itertools.islice(new_faces, config.max_faces - len(self._tracks))):
            self._start_tracks(fits)

    def _start_tracks(self, fits: list[Fit]) -> None:
        tracked_boxes = [track.box for track in self._tracks]
        faces = [(Appearance.from_fit(fit), compute_bounding_box(fit.points)) for fit in fits]
        identities = self._identities.assign_identities(faces, tracked_boxes, self._time_s)
        for fit, (appearance, _), identity in zip(fits, faces, identities, strict=True):
            if identity:
                self._tracks.append(Track(fit, appearance, identity))
        self._sort_tracks()
