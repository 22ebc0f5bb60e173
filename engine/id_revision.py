"""Gives a returning person their id even if their first frames do not match, as when they walk in from the side.

A file need not be reported at once, so the results after a new id are delayed while its later frames are compared.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import replace
from operator import attrgetter

from mvface.result import Result
from mvface.tracking.tracker import Tracker

_MAX_DELAY_FRAME_COUNT = 45
_MAX_DELAYED_PIXEL_COUNT = 100_000_000  # shortens the delay for frames above 1080p
_RETRY_FRAME_COUNT = 5


def revise_ids(results: Iterable[Result], tracker: Tracker) -> Generator[Result]:
    """Yield `results`, in which a new id is replaced from its first frame on if it proves to be an earlier person's.

    `results` must be lazy, and update `tracker` by one frame for each item.
    """
    delayed = deque[Result]()
    first_results: dict[int, Result] = {}  # of the ids that may still be replaced, oldest first
    max_id = -1
    try:
        for result in results:
            delayed.append(result)
            for face in result.faces:
                if face.id > max_id and tracker.has_absent_people:
                    first_results[face.id] = result
                max_id = max(max_id, face.id)
            for face_id, first in list(first_results.items()):
                age = result.index - first.index
                is_due = age > 0 and age % _RETRY_FRAME_COUNT == 0
                if is_due and (earlier_id := tracker.restore_id(face_id, first.time_s)) is not None:
                    delayed = deque(_replace_id(held, face_id, earlier_id) for held in delayed)
                    del first_results[face_id]
                elif age >= min(_MAX_DELAY_FRAME_COUNT, _MAX_DELAYED_PIXEL_COUNT / math.prod(result.size_px)):
                    del first_results[face_id]
            while delayed and all(delayed[0].index < first.index for first in first_results.values()):
                yield delayed.popleft()
    except Exception:
        yield from delayed
        raise
    yield from delayed


def _replace_id(result: Result, old_id: int, new_id: int) -> Result:
    faces = [replace(face, id=new_id) if face.id == old_id else face for face in result.faces]
    return replace(result, faces=sorted(faces, key=attrgetter("id")))
