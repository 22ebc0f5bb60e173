import cv2


def trigger_menu_item(menu, text):
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == text).trigger()


def test_camera_is_selected_by_name_mirrored_and_restored(window, create_window, fake_camera, wait_until):
    window.open_default_camera()
    wait_until(lambda: window.video_view.result)
    assert window.video_view.is_mirrored and not window.playback_toolbar.isVisible()
    for text in ("640x480", "Desk && Co"):
        trigger_menu_item(window.sources.camera_menu, text)
        wait_until(window.video_view.isVisible)
    assert fake_camera.properties[cv2.CAP_PROP_FRAME_WIDTH] == 640
    window.close()
    wait_until(lambda: not fake_camera.is_open)
    create_window().open_default_camera()
    wait_until(lambda: fake_camera.opened_indices == [2, 2, 4, 4])
