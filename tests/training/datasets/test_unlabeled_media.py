import cv2

from mvface.training.datasets.unlabeled_media import read_unlabeled_media


def test_hidden_files_and_directories_are_skipped(tmp_path, portrait):
    directory = tmp_path / ".data/unlabeled"  # a hidden ancestor does not count
    for subdirectory in ("trip", ".thumbnails"):
        (directory / subdirectory).mkdir(parents=True)
        cv2.imwrite(directory / subdirectory / "photo.jpg", portrait)
    (directory / "trip/._photo.jpg").write_bytes(b"AppleDouble metadata")
    assert [image.path for image in read_unlabeled_media(directory)] == [directory / "trip/photo.jpg"]
