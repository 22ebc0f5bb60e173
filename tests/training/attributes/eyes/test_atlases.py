import cv2
import numpy as np
import pytest

from mvface.attributes.eye_network import CLOSED
from mvface.geometry.rotation import axis_to_angles
from mvface.training.attributes.eyes.atlases import read_atlas_tiles
from mvface.training.attributes.eyes.tiles import TILE_CENTER_PX, TILE_MM_PER_PX, allocate_tiles


def read_tiles(root, name, atlas, **labels):
    (root / name).mkdir(parents=True)
    cv2.imwrite(root / name / "atlas.webp", atlas, [cv2.IMWRITE_WEBP_QUALITY, 101])  # lossless
    np.savez(root / name / "labels.npz", **labels)
    (tiles,) = read_atlas_tiles(root, allocate_tiles(0, ""))
    return tiles


def test_mpiigaze_left_eye_is_mirrored_with_its_labels(tmp_path):
    atlas = np.full((64, 192), 200, np.uint8)  # the last tile is padding
    atlas[27:30, 39:42] = atlas[27:30, 103:106] = 0
    angles = {"gaze_pitch_yaw": [(-5.0, -10.0)] * 2, "head_pitch_yaw": [(0.0, 20.0)] * 2}
    labels = {"person": [3, 3], "is_image_left": [True, False], "iris": [(40.0, 28.0)] * 2, **angles}
    tiles = read_tiles(tmp_path, "eyes/mpiigaze", atlas, **labels)
    for tile, sign in zip(tiles, (1, -1), strict=True):
        column, row = np.rint(tile["iris_mm"] / TILE_MM_PER_PX + TILE_CENTER_PX).astype(int)
        assert tile["pixels"][row, column] < 50 and sign * tile["iris_mm"][0] > 5
        assert axis_to_angles(*tile["gaze_axis"]) == pytest.approx((-5, -10 * sign), abs=1e-3)
        assert axis_to_angles(*tile["head_rotation"][:, 2]) == pytest.approx((0, 20 * sign), abs=1e-3)


@pytest.mark.parametrize(("name", "size_px"), [("eyes/mrl", 48), ("eyes/web", 64)])
def test_closed_eyes_have_no_gap_and_no_eye_has_a_gaze(tmp_path, name, size_px):
    tiles = read_tiles(tmp_path, name, np.zeros((size_px, 2 * size_px), np.uint8), closed=[False, True])
    assert tiles["state"][:, CLOSED].tolist() == [0, 1] and np.isnan(tiles["gaze_axis"]).all()
    assert tiles["gap_mm"] == pytest.approx([np.nan, 0], nan_ok=True)
