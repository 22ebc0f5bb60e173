import cv2
import pytest
from support import format_pts

import mvface


@pytest.fixture(scope="session")
def landmark_directory(tmp_path_factory, demo_images):
    """Two demo frames, each with a .pts file that holds the shipped models' fit."""
    directory = tmp_path_factory.mktemp("landmarks")
    for index in (2, 6):
        image = demo_images[index][::2, ::2]
        cv2.imwrite(directory / f"frame{index}.png", image)
        (directory / f"frame{index}.pts").write_text(format_pts(mvface.fit(image)[0].landmarks))
    return directory
