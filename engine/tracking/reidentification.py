"""Re-identification: keeps an id through a crossing, an absence or a scene cut. A doubtful match gets a new id."""

import itertools
import math
from collections import deque
from collections.abc import Sequence

from mvface.geometry.landmarks import Box, get_center_and_size
from mvface.model_bundle import SignatureBasis
from mvface.tracking.identity import Appearance, Identity

_LOST_IDENTITY_TIMEOUT_S = 3.0
_MAX_ARCHIVE_SIZE = 200  # bounds the memory, at up to 0.3 MB a person, and the time to match a new face
_HEAD_RADIUS_RATIO = 0.7  # of the landmark box's size


class IdentityRegistry:
    """Issues ids, and matches new faces to lost identities.

    A person stays in `lost_identities` for 3 s. After that they can be matched only if `keeps_archive`.
    """

    def __init__(self, basis: SignatureBasis, keeps_archive: bool) -> None:
        self._basis = basis
        self.lost_identities: list[Identity] = []
        self._archive = deque[Identity](maxlen=_MAX_ARCHIVE_SIZE if keeps_archive else 0)
        self._new_ids = itertools.count()

    @property
    def has_absent_people(self) -> bool:
        """Whether any identity can be matched."""
        return bool(self.lost_identities or self._archive)

    def mark_lost(self, identity: Identity, box: Box, may_have_jumped: bool = False) -> None:
        """Record that the track of `identity` ended at `box`."""
        identity.last_box, identity.may_have_jumped = box, may_have_jumped
        identity.face_state.reset_filters()
        self.lost_identities.append(identity)

    def mark_scene_cut(self) -> None:
        """Require the strictest match for every identity that is lost now."""
        for identity in self.lost_identities:
            identity.is_before_cut = True

    def archive_expired(self, time_s: float) -> None:
        """Archive the identities that have been lost for too long at `time_s`, or that were last seen after it."""
        for identity in self.lost_identities.copy():
            if not 0 <= time_s - identity.last_seen_s <= _LOST_IDENTITY_TIMEOUT_S:
                self.lost_identities.remove(identity)
                self._archive.append(identity)

    def assign_identities(
        self, faces: Sequence[tuple[Appearance, Box]], tracked_boxes: Sequence[Box], time_s: float
    ) -> list[Identity | None]:
        """Match new faces to lost identities greedily, best match first, and create identities for the rest.

        An unmatched face that overlaps one of `tracked_boxes` while someone is lost gets None: it may be the lost
        person, still too occluded to match.
        """
        matches = []
        for pool in (self.lost_identities, self._archive):
            for (index, (appearance, box)), candidate in itertools.product(enumerate(faces), pool):
                margin = candidate.compute_match_margin(appearance, None if pool is self._archive else box, time_s)
                if margin >= 0:
                    matches.append((margin, index, candidate, pool))
        identities: list[Identity | None] = [None] * len(faces)
        for _, index, identity, pool in sorted(matches, key=lambda match: -match[0]):
            if identities[index] is None and identity in pool:
                identities[index] = identity
                identity.resume_tracking(faces[index][0], time_s)
                pool.remove(identity)
        may_be_occluded = any(not identity.is_before_cut for identity in self.lost_identities)
        for index, (appearance, box) in enumerate(faces):
            is_ambiguous = may_be_occluded and any(_do_heads_overlap(box, other) for other in tracked_boxes)
            if identities[index] is None and not is_ambiguous:
                identities[index] = Identity(next(self._new_ids), appearance, time_s, self._basis)
        return identities

    def take_earlier_identity(self, appearance: Appearance, first_seen_s: float) -> Identity | None:
        """Remove and return the best match for `appearance` among those who were lost before `first_seen_s`, if any."""
        matches = [
            (identity.compute_match_margin(appearance, None, first_seen_s), identity, pool)
            for pool in (self.lost_identities, self._archive)
            for identity in pool
            if identity.last_seen_s < first_seen_s
        ]
        if not any(margin >= 0 for margin, _, _ in matches):
            return None
        _, identity, pool = max(matches, key=lambda match: match[0])
        pool.remove(identity)
        return identity


def _do_heads_overlap(first: Box, second: Box) -> bool:
    (x1, y1, size1), (x2, y2, size2) = get_center_and_size(first), get_center_and_size(second)
    return math.hypot(x1 - x2, y1 - y2) < _HEAD_RADIUS_RATIO * (size1 + size2)
