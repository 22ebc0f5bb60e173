import io
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from mvface.errors import SourceError
from mvface.sources.images.decoding import read_header, read_image
from mvface.sources.paths import IMAGE_SUFFIXES

ORIENTATION_TAG = 0x0112


@pytest.fixture(scope="module")
def bgr(portrait):
    return cv2.resize(portrait, (96, 64), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def image(bgr):
    return Image.fromarray(bgr[..., ::-1])


def assert_similar(actual, expected, tolerance=0):
    assert actual.shape == expected.shape and actual.dtype == np.uint8
    assert actual.flags.writeable and actual.flags.c_contiguous
    assert np.abs(actual - expected.astype(float)).mean() <= tolerance


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_every_suffix_is_decoded(tmp_path, image, bgr, suffix):
    path = tmp_path / f"a{suffix}"
    if suffix in (".heic", ".heif", ".hif"):
        pillow_heif.from_pillow(image).save(path, quality=95, enc_params={"preset": "ultrafast"})
    elif suffix == ".ras":
        cv2.imwrite(path, bgr)
    else:
        image.save(path, quality=95)
    assert_similar(read_image(path), bgr, 6)


def test_heic_without_its_decoder_names_the_package(tmp_path, monkeypatch):
    (tmp_path / "a.jpg").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(SourceError, match="HEIC images require the pillow-heif package"):
        read_image(tmp_path / "a.jpg")


def test_avif_above_half_of_the_pillow_limit_is_decoded(tmp_path, image, bgr, monkeypatch):
    image.save(tmp_path / "a.avif", quality=95)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 7000)
    assert_similar(read_image(tmp_path / "a.avif"), bgr, 6)
    assert Image.MAX_IMAGE_PIXELS == 7000


def test_tiled_heif_is_decoded_whole(tmp_path, portrait):
    heif_file = pillow_heif.from_pillow(Image.fromarray(portrait[:192, :256, ::-1]))
    heif_file.save(tmp_path / "a.heic", quality=95, tile_size=128, enc_params={"preset": "ultrafast"})
    assert b"grid" in (tmp_path / "a.heic").read_bytes()
    assert_similar(read_image(tmp_path / "a.heic"), portrait[:192, :256], 4)


@pytest.mark.parametrize("orientation", range(10))
def test_jpeg_pixels_equal_opencv(tmp_path, image, orientation):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    image.save(path := tmp_path / "a.jpg", exif=exif)
    assert_similar(read_image(path), cv2.imread(path))
    assert_similar(read_image(path, grayscale=True), cv2.imread(path, cv2.IMREAD_GRAYSCALE))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_header_and_pixels_are_upright(tmp_path, image, bgr, suffix):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = 6
    image.rotate(90, expand=True).save(path := tmp_path / f"a{suffix}", exif=exif, quality=95)
    assert read_header(path).sizes_px == {image.size}
    assert_similar(read_image(path), bgr, 6)


def test_malformed_exif_is_ignored(tmp_path, image):
    image.save(path := tmp_path / "a.jpg", exif=b"Exif\0\0not a TIFF header")
    assert_similar(read_image(path), cv2.imread(path))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("P", ".png"), ("1", ".png"), ("LA", ".png"), ("RGBA", ".png"), ("L", ".jpg"), ("CMYK", ".jpg"), ("CMYK", ".tif")],
)
def test_color_modes_are_converted(tmp_path, image, mode, suffix):
    converted = image.convert(mode)
    converted.save(path := tmp_path / f"a{suffix}", quality=98)
    assert_similar(read_image(path), np.asarray(converted.convert("RGB"))[..., ::-1], 2)
    assert_similar(read_image(path, grayscale=True), np.asarray(ImageOps.grayscale(converted)), 2)


def test_transparent_pixels_are_white_unless_the_alpha_channel_is_unused(tmp_path, bgr):
    bgra = np.dstack([bgr, np.zeros(bgr.shape[:2], np.uint8)])
    cv2.imwrite(path := tmp_path / "a.png", bgra)
    assert_similar(read_image(path), bgr)
    bgra[:10, :, 3] = 255
    cv2.imwrite(path, bgra)
    assert_similar(read_image(path), np.where(bgra[..., 3:], bgr, 255))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, slice(None)], ids=["gray", "color"])
@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_16_bit_samples_are_scaled_by_their_used_depth(tmp_path, bgr, suffix, channels, bit_depth):
    expected = bgr[..., channels]
    cv2.imwrite(path := tmp_path / f"a{suffix}", expected.astype(np.uint16) << (bit_depth - 8))
    assert_similar(read_image(path, grayscale=expected.ndim == 2), expected)


@pytest.mark.parametrize("white_level", [1, 5, 255, 4000])
def test_float_tiff_is_scaled_by_its_range(tmp_path, bgr, white_level):
    expected = bgr[..., 1].copy()
    expected[0, :2] = 0, 255
    samples = np.float32(expected / 255 * white_level)
    samples[0, 0] = np.nan
    Image.fromarray(samples).save(path := tmp_path / "a.tif")
    assert_similar(read_image(path, grayscale=True), expected)


def test_float_color_tiff_names_the_sample_format(tmp_path, bgr):
    cv2.imwrite(path := tmp_path / "a.tif", np.float32(bgr / 255), [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    with pytest.raises(SourceError, match="floating-point color"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".bmp"])
def test_truncated_image_is_an_error(tmp_path, image, suffix):
    image.save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(SourceError, match="corrupt"):
        read_image(path)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "AVIF"]), st.integers(0, 400), st.integers(0, 255))
def test_corrupt_image_gives_pixels_or_a_source_error(tmp_path_factory, image, image_format, offset, value):
    buffer = io.BytesIO()
    image.resize((16, 16)).save(buffer, image_format)
    data = bytearray(buffer.getvalue())
    data[offset % len(data)] = value
    path = tmp_path_factory.getbasetemp() / "corrupt.png"
    path.write_bytes(data)
    try:
        assert read_image(path).shape[2] == 3
    except SourceError as error:
        assert str(path) in str(error)
