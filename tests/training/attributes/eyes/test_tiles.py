"""The labels of real and rendered eyes must follow their pixels."""

from pathlib import Path

import numpy as np
import pytest

import mvface
from mvface.attributes.eye_network import CLOSED, OPEN
from mvface.geometry.rotation import angles_to_axis, axis_to_angles
from mvface.training.attributes.eyes.renderer import render_eye, select_renderable_tiles
from mvface.training.attributes.eyes.tiles import TILE_CENTER_PX, TILE_MM_PER_PX, EyeAnnotation, extract_tiles
from mvface.training.datasets.layout import DatasetName


@pytest.fixture(scope="module")
def tiles(models, portrait):
    (face,) = mvface.fit(portrait)
    iris_centers = face.landmarks[[36, 39, 42, 45]].reshape(2, 2, 2).mean(axis=1) + np.array([4, 0])
    labels = {"iris_centers": iris_centers, "gaze_axis": angles_to_axis(0, -20)}
    return extract_tiles(EyeAnnotation(Path(), face.box, DatasetName.COLUMBIA, **labels), portrait, models)


def test_left_eye_labels_are_mirrored(tiles):
    assert select_renderable_tiles(tiles).all() and (tiles["state"][:, OPEN] == 1).all()
    assert tiles["iris_mm"][:, 0] == pytest.approx([4, -4], abs=1)
    assert [axis_to_angles(*axis)[1] for axis in tiles["gaze_axis"]] == pytest.approx([-20, 20], abs=1)
    assert tiles["contour_mm"][0] == pytest.approx(tiles["contour_mm"][1], abs=2)


def test_rendered_iris_is_dark_at_its_label_and_follows_the_gaze(tiles):
    rng, rendered = np.random.default_rng(0), np.repeat(tiles[:1], 200)
    rendered["pixels"] = 150
    for tile in rendered:
        render_eye(tile, rng)
    closed = rendered[rendered["state"][:, CLOSED] == 1]
    assert len(closed) > 20 and np.isnan(closed["gaze_axis"]).all() and np.isnan(closed["iris_mm"]).all()

    wide_open = rendered[rendered["gap_mm"] > 7]
    columns, rows = np.rint(wide_open["iris_mm"] / TILE_MM_PER_PX + TILE_CENTER_PX).astype(int).T
    assert np.median(wide_open["pixels"][np.arange(len(wide_open)), rows, columns]) < 50
    for axis in range(2):  # positive angles are up and toward the image's left
        assert np.corrcoef(wide_open["iris_mm"][:, axis], wide_open["gaze_axis"][:, axis])[0, 1] < -0.9
    assert np.median(rendered[rendered["gaze_axis"][:, 1] < -0.5]["gap_mm"]) < 5
