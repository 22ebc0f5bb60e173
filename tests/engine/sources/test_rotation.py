import cv2
import numpy as np
import pytest
from support import compute_mean_distance, write_clip

import mvface


@pytest.mark.parametrize(("rotation_deg", "quarter_turns"), [(90, 1), (180, 2), (270, 3), (-90, 3)])
@pytest.mark.parametrize("name", ["sideways.mp4", "sideways.png"])
def test_rotation_makes_frames_and_landmarks_upright(tmp_path, portrait, name, rotation_deg, quarter_turns):
    path, image = tmp_path / name, np.rot90(portrait, quarter_turns)
    if path.suffix == ".png":
        cv2.imwrite(str(path), image)
    else:
        write_clip(path, [image])
    (result,) = mvface.track(path, rotation_deg=rotation_deg)
    assert np.abs(result.image.astype(int) - portrait).mean() < 5
    assert compute_mean_distance(result.faces[0].landmarks, mvface.fit(portrait)[0].landmarks) < 1


def test_rotation_must_be_multiple_of_90_degrees():
    with pytest.raises(ValueError, match=r"rotation_deg .* got 45"):
        next(mvface.track("demo", rotation_deg=45))
