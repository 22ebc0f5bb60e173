def test_landmarks_are_painted_on_the_face_and_mirroring_affects_only_the_display(paused_window, grab_widget):
    view = paused_window.video_view
    (face,), size_px = view.result.faces, view.result.size_px
    points = view.compute_viewport(size_px).map_points(face.landmarks, size_px)
    columns, rows = points[face.point_confidence > 0.5].astype(int).T
    mirrored_columns = view.width() - 1 - columns
    unmirrored = grab_widget(view)[rows, columns]

    paused_window.display.mirror_action.trigger()
    mirrored = grab_widget(view)[rows, mirrored_columns]
    assert view.result.faces == [face]

    paused_window.settings_panel.layer_checkboxes["points"].click()
    without_points = grab_widget(view)[rows, mirrored_columns]
    assert min(unmirrored.mean(), mirrored.mean()) > without_points.mean() + 40
