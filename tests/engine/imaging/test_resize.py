import numpy as np
import pytest

from mvface.imaging.resize import letterbox_image


@pytest.mark.parametrize(
    ("shape", "rows", "columns"),
    [
        ((200, 100), slice(0, 48), slice(20, 44)),
        ((3, 8), slice(12, 36), slice(0, 64)),
        ((1, 1), slice(0, 48), slice(8, 56)),
        ((2, 16_000), slice(23, 24), slice(0, 64)),
        ((16_000, 2), slice(0, 48), slice(31, 32)),
    ],
)
def test_letterboxed_image_is_centered_on_black(shape, rows, columns):
    expected = np.zeros((48, 64, 3))
    expected[rows, columns] = color = (200, 120, 30)
    assert np.abs(letterbox_image(np.full((*shape, 3), color, np.uint8), (64, 48)) - expected).max() <= 3
