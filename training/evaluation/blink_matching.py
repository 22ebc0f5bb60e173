"""Tracking of blink videos and event-level scoring, shared by the `eyelids` and `blinks` protocols."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvface.face import Face
from mvface.tracking.tracker import Tracker
from mvface.training.datasets.readers import read_rows
from mvface.training.evaluation.eye_states import track_video


class TrackedBlinkVideo(NamedTuple):
    """A tracker's output on one video, with the video's blink labels.

    Attributes:
        times_s: The timestamp of each frame.
        faces_per_frame: The tracked faces in each frame.
        labeled_blinks: The frame indices of each labeled blink.
    """

    times_s: np.ndarray
    faces_per_frame: list[list[Face]]
    labeled_blinks: list[np.ndarray]


def track_blink_video(video_path: Path, tracker: Tracker) -> TrackedBlinkVideo:
    """Run `tracker` on `video_path`, and read the blink labels from the CSV file of the same name."""
    faces_by_time = dict(track_video(video_path, tracker))
    frames_by_blink_id = defaultdict(list)
    for row in read_rows(video_path.with_suffix(".csv")):
        if int(row["blink_id"]) >= 0:
            frames_by_blink_id[row["blink_id"]].append(int(row["frame"]))
    return TrackedBlinkVideo(
        times_s=np.array(list(faces_by_time)),
        faces_per_frame=list(faces_by_time.values()),
        labeled_blinks=[np.array(frame_indices) for frame_indices in frames_by_blink_id.values()],
    )


def compute_blink_f1(videos: Iterable[tuple[np.ndarray, list[np.ndarray]]]) -> float:
    """Return the F1 score of predicted blink events.

    An event is a run of consecutive closed frames. It matches at most one labeled blink that it overlaps.

    Args:
        videos: For each video, a boolean array that marks the frames predicted as closed, and the frame indices
            of each labeled blink.
    """
    match_count = event_count = label_count = 0
    for is_closed, labeled_blinks in videos:
        is_event_start = is_closed & ~np.r_[False, is_closed[:-1]]
        event_ids = np.cumsum(is_event_start) * is_closed  # from 1; 0 marks an open frame
        unmatched_ids = set(event_ids[is_closed].tolist())
        event_count += len(unmatched_ids)
        label_count += len(labeled_blinks)
        for frame_indices in labeled_blinks:
            if candidate_ids := unmatched_ids.intersection(event_ids[frame_indices].tolist()):
                unmatched_ids.remove(min(candidate_ids))
                match_count += 1
    total_count = event_count + label_count
    return 2 * match_count / total_count if total_count else np.nan
