import pytest

from mvface.app.gui.state.session import Session
from mvface.tracking.config import DEFAULT_CONFIG


@pytest.mark.parametrize("name", ["rtsp://admin:secret@cam.invalid", "admin:secret@cam.invalid", "cam/a?token=secret"])
def test_title_contains_no_credentials(name):
    assert "secret" not in Session(name, DEFAULT_CONFIG, None).title
