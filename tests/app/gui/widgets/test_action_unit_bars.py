from types import SimpleNamespace

from mvface.app.gui.widgets.action_unit_bars import ActionUnitBars


def make_face(size_px, action_units):
    return SimpleNamespace(box=(0, 0, size_px, size_px), action_units=action_units)


def test_bars_show_the_largest_face_and_clear_without_one(qtbot):
    bars = ActionUnitBars()
    qtbot.addWidget(bars)
    empty_image = bars.grab().toImage()
    bars.show_faces([make_face(50, {1: 1.0, 12: 0.0}), make_face(90, {1: 0.0, 12: 1.0})])
    assert bars.bar_heights_px[12] > bars.bar_heights_px[1] == 0
    assert bars.grab().toImage() != empty_image
    for faces in ([], [make_face(50, None)]):
        bars.show_faces(faces)
        assert bars.grab().toImage() == empty_image
