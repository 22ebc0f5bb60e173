import cv2
import numpy as np
import pytest
from support import write_clip

import mvface
from mvface.id_revision import revise_ids


@pytest.fixture(scope="module")
def images(portrait):
    """The person returns after a cut, and comes into focus."""
    return [portrait] * 3 + [portrait * 0] * 3 + [cv2.blur(portrait, (size, size)) for size in range(19, 0, -1)]


def generate_results(tracker, images):
    for index, image in enumerate(images):
        yield mvface.Result(index, index / 30, image, tracker.update(image, index / 30), 0.0, 0.0)


def list_ids(results):
    return [face.id for result in results for face in result.faces]


def test_file_restores_the_id_from_the_first_frame_of_the_return(tmp_path, images):
    assert list_ids(generate_results(mvface.Tracker(), images))[3] == 1
    results = list(mvface.track(write_clip(tmp_path / "clip.mp4", images)))
    assert [result.index for result in results] == list(range(len(images)))
    assert list_ids(results) == [0] * 22


def test_delayed_results_precede_an_exception(images):
    def fail_after_return():
        yield from generate_results(tracker, images[:8])
        raise mvface.DamagedSourceError("truncated")

    tracker, indices = mvface.Tracker(), []
    with pytest.raises(mvface.DamagedSourceError):
        indices.extend(result.index for result in revise_ids(fail_after_return(), tracker))
    assert indices == list(range(8))


def test_delay_is_bounded_and_applies_only_after_a_new_id(images):
    tracker, read_indices = mvface.Tracker(), []
    results = generate_results(tracker, images[:6] + [images[6]] * 60)
    revised = revise_ids((read_indices.append(result.index) or result for result in results), tracker)
    delays = np.array([read_indices[-1] - result.index for result in revised])
    assert delays.max() == 45 and not delays[:6].any() and not delays[-10:].any()
