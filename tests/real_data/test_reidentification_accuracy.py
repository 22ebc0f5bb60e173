"""Ids across cuts, on people outside the data on which the thresholds were set."""

import itertools
from collections import Counter

import cv2
import numpy as np
import pytest

import mvface
from mvface.id_revision import revise_ids
from mvface.imaging.resize import letterbox_image
from mvface.sources.factory import open_source
from mvface.sources.images.decoding import read_image

FRAME_SIZE_PX = (480, 360)
FACE_WIDTH_PX = 130


def read_clip(path, frame_count):
    source = open_source(path)
    frames = itertools.islice(source.read_frames(), frame_count)
    images = [letterbox_image(frame.image, FRAME_SIZE_PX) for frame in frames]
    source.close()
    return images


def list_ids_by_shot(shots, rate_hz):
    tracker = mvface.Tracker()
    frames = [(shot_index, image) for shot_index, shot in enumerate(shots) for image in shot]
    results = (
        mvface.Result(index, index / rate_hz, image, tracker.update(image, index / rate_hz), 0.0, 0.0)
        for index, (_, image) in enumerate(frames)
    )
    ids_by_shot = [set() for _ in shots]
    for result in revise_ids(results, tracker):
        ids_by_shot[frames[result.index][0]].update(face.id for face in result.faces)
    return ids_by_shot


def generate_centered_people(directory):
    """Yield one photo of each person, with the face at the same position and size."""
    labels = np.load(directory / "labels.npz")
    for index in np.unique(labels["person"], return_index=True)[1]:
        box = labels["box"][index]
        scale = FACE_WIDTH_PX / (box[2] - box[0])
        affine = np.c_[scale * np.eye(2), (np.array(FRAME_SIZE_PX) - scale * (box[:2] + box[2:])) / 2]
        image = read_image(directory / f"{labels['name'][index]}.webp")
        yield cv2.warpAffine(image, affine, FRAME_SIZE_PX, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    "names", [("video/webcam.avi", "video/talking.webm"), ("blinks/000011M_FNN.mp4", "blinks/000019F_FNN.mp4")]
)
def test_two_people_in_six_alternating_shots_get_two_ids(data_dir, names):
    clips = [read_clip(data_dir / name, 120) for name in names]
    shots = [clip[third * len(clip) // 3 :][:20] for third in range(3) for clip in clips]
    assert list_ids_by_shot(shots, rate_hz=5) == [{0}, {1}] * 3


def test_forty_people_in_succession_share_at_most_one_id(data_dir):
    images = [image for name in ("ckplus", "columbia") for image in generate_centered_people(data_dir / name / "test")]
    clip_paths = [*sorted(data_dir.glob("blinks/00001*_FNN.mp4")), *sorted(data_dir.glob("yawdd/video/*.mp4"))]
    clip_paths += [data_dir / "video" / name for name in ("webcam.avi", "talking.webm", "near_and_far.mp4")]
    shots = ([[image] * 6 for image in images] + [read_clip(path, 6) for path in clip_paths])[:40]
    counts = Counter(itertools.chain(*list_ids_by_shot(shots, rate_hz=30)))
    assert counts.total() >= 40 and counts.total() - len(counts) <= 1


def test_no_id_crosses_a_cut_to_other_people(cases_directory):
    ids = [
        {face.id for face in result.faces} for result in mvface.track(cases_directory / "scene_cut.mp4", max_faces=4)
    ]
    assert ids[210] and ids[211] and set().union(*ids[:211]).isdisjoint(set().union(*ids[211:]))
