import shutil

import cv2
import numpy as np
import pytest
from support import format_pts

from mvface.errors import DataError
from mvface.training.datasets.annotation_files import (
    describe_unlabeled_images,
    read_pts,
    read_test_sets,
    read_training_faces,
)

POINTS = np.c_[np.arange(68), np.arange(68) + 0.5]
PTS_TEXT = format_pts(POINTS)


def write_face(directory, name="a", image_suffix=".jpg", label_suffix=".pts", text=PTS_TEXT):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{name}{image_suffix}").write_bytes(cv2.imencode(".jpg", np.zeros((80, 80), np.uint8))[1])
    (directory / f"{name}{label_suffix}").write_bytes(text.encode())


def format_dlib_xml(*boxes, file_name="faces/a.jpg"):
    declaration = "<?xml version='1.0' encoding='ISO-8859-1'?>"
    body = "\n".join(boxes)
    return f"{declaration}\n<dataset><images><image file='{file_name}'>\n{body}\n</image></images></dataset>"


def format_box(indices=range(68), digit_count=2, attributes=""):
    parts = "\n".join(f"<part name='{i:0{digit_count}}' x='{POINTS[i, 0]}' y='{POINTS[i, 1]}'/>" for i in indices)
    return f"<box top='0' left='0' width='9' height='9' {attributes}>{parts}</box>"


def add_bom_and_crlf(text):
    return "\ufeff\r\n" + text.replace("\n", "\r\n\r\n")


@pytest.mark.parametrize(
    "text", [PTS_TEXT, add_bom_and_crlf(PTS_TEXT), PTS_TEXT.replace(" ", "\t").strip()], ids=["lf", "crlf", "tabs"]
)
def test_read_pts_converts_one_based_coordinates(tmp_path, text):
    (tmp_path / "a.pts").write_bytes(text.encode())
    assert "{\n1.0 1.5\n" in PTS_TEXT
    assert read_pts(tmp_path / "a.pts").tolist() == POINTS.tolist()


def test_training_faces_reports_every_invalid_label_file(tmp_path):
    invalid_texts = {
        "empty": "",
        "short": format_pts(POINTS[1:]),
        "nan": PTS_TEXT.replace("7.5", "nan"),
        "normalized": format_pts(POINTS / 68),
    }
    for name, text in {"good": PTS_TEXT, "no_image": PTS_TEXT, **invalid_texts}.items():
        write_face(tmp_path, name, text=text)
    (tmp_path / "no_image.jpg").unlink()
    with pytest.raises(DataError) as error:
        read_training_faces(tmp_path)
    reported_names = {path.stem for path in tmp_path.glob("*.pts") if str(path) in str(error.value)}
    assert reported_names == {"no_image", *invalid_texts}


def test_training_faces_ignores_extension_case_hidden_files_and_symlink_cycles(tmp_path):
    write_face(tmp_path, "image_092 _01", ".JPG", ".PTS")
    write_face(tmp_path / "nested", "v1.2", ".Png")
    (tmp_path / "._a.pts").write_bytes(b"\0\5\26\7")
    (tmp_path / "nested/cycle").symlink_to(tmp_path)
    assert [face.path.name for face in read_training_faces(tmp_path)] == ["image_092 _01.JPG", "v1.2.Png"]


def test_unlabeled_images_are_counted(tmp_path):
    write_face(tmp_path)
    assert describe_unlabeled_images(tmp_path) == []
    shutil.copy(tmp_path / "a.jpg", tmp_path / "b.jpg")
    assert describe_unlabeled_images(tmp_path) == [f"skipped 1 image with no .pts file, such as {tmp_path / 'b.jpg'}"]


def test_300w_test_sets_are_excluded_from_training(tmp_path):
    for directory in ("afw", "helen/trainset", "helen/testset", "lfpw/testset", "ibug", "300W/01_Indoor"):
        write_face(tmp_path / directory)
    assert [face.path.parent.name for face in read_training_faces(tmp_path)] == ["afw", "trainset"]
    face_counts = {name: len(faces) for name, faces in read_test_sets(tmp_path).items()}
    assert face_counts == {"common": 2, "challenging": 1, "indoor": 1}
    assert list(read_test_sets(tmp_path / "ibug")) == ["all"]


@pytest.mark.parametrize(
    "text",
    [
        format_dlib_xml(format_box()),
        add_bom_and_crlf(format_dlib_xml(format_box(), file_name="faces\\a.jpg")),
        format_dlib_xml(format_box([], attributes="ignore='1'"), format_box(sorted(range(68), key=str), digit_count=1)),
    ],
    ids=["plain", "windows", "ignored box and unordered parts"],
)
def test_dlib_xml_coordinates_are_zero_based(tmp_path, text):
    (tmp_path / "labels.XML").write_bytes(text.encode())
    (face,) = read_training_faces(tmp_path / "labels.XML")
    assert face.path == tmp_path / "faces/a.jpg"
    assert face.points.tolist() == POINTS.tolist()


@pytest.mark.parametrize(
    "text",
    [format_dlib_xml(format_box(range(5))), format_dlib_xml(format_box([0, *range(67)])), "<dataset>"],
    ids=["missing parts", "duplicate part", "truncated"],
)
def test_invalid_dlib_xml_error_names_file(tmp_path, text):
    (tmp_path / "labels.xml").write_text(text)
    with pytest.raises(DataError, match=r"labels\.xml"):
        read_training_faces(tmp_path / "labels.xml")
