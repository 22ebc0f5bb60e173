"""Reads the header and decodes the frames of one image file."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from mvface.errors import SourceError
from mvface.sources.base import MAX_PIXEL_COUNT, check_frame_size, make_frame_size_error
from mvface.sources.images.pixel_formats import convert_to_array, orient_pixels, orient_size, scale_to_8_bits
from mvface.utils.memory import is_memory_low

# The content selects the format, whatever the suffix.
_FORMATS = (
    *("JPEG", "PNG", "BMP", "DIB", "GIF", "PPM"),  # `Image.preinit` loads these; any other one loads every plugin
    *("TIFF", "WEBP", "AVIF", "JPEG2000", "QOI", "PCX", "SGI", "SUN"),
    "TGA",  # last, because it has no signature
)
_JPEG_FORMATS = ("JPEG", "MPO")  # an MPO's further images are previews, depth maps or gain maps
_PAGED_FORMATS = ("TIFF", "HEIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_THUMBNAIL_FLAG = 1
_MAX_HIGH_BYTE_OF_14_BITS = 63
_STREAM_PROBE_BYTES = 32 * 2**20
_pillow_state_lock = threading.Lock()  # the warning filters and Pillow's pixel limit are global


class ImageHeader(NamedTuple):
    """What is known about an image file without decoding it.

    Attributes:
        frame_indices: The pages or animation frames to read. Thumbnails and an APNG's fallback image are excluded.
        sizes_px: The distinct upright (width, height) of those frames.
        is_animation: Whether the frames have their own timing.
    """

    frame_indices: tuple[int, ...]
    sizes_px: frozenset[tuple[int, int]]
    is_animation: bool = False


class DecodedImage(NamedTuple):
    """A frame's upright `pixels`, and its `start_s` and `duration_s` in an animation, which are 0 if not stated."""

    pixels: np.ndarray
    start_s: float
    duration_s: float


def read_header(path: Path) -> ImageHeader:
    """Return the header of the image at `path`. Raises `SourceError` if it is unreadable, corrupt or too large."""
    with _open_image(path) as image, _ignore_warnings():
        if image.format in _PAGED_FORMATS:
            return _read_page_headers(path, image)
        frame_count = 1 if image.format in _JPEG_FORMATS else getattr(image, "n_frames", 1)
        frame_indices = tuple(range(int(image.info.get("default_image", False) and frame_count > 1), frame_count))
        size_px = orient_size(image.size, _get_exif_orientation(image))
        return ImageHeader(frame_indices, frozenset([size_px]), is_animation=len(frame_indices) > 1)


def decode_frames(path: Path, frame_indices: tuple[int, ...], *, grayscale: bool = False) -> Iterator[DecodedImage]:
    """Yield the frames of `path` at the ascending `frame_indices`, as BGR or `grayscale`, or raise `SourceError`."""
    with _open_image(path) as image:
        for frame_index in frame_indices:
            with _ignore_warnings():
                image.seek(frame_index)
            check_frame_size(path, *image.size)
            pixels = _decode_pixels(path, image, grayscale)
            with _ignore_warnings():
                orientation = _get_exif_orientation(image)
            start_ms, duration_ms = (image.info.get(key) or 0 for key in ("timestamp", "duration"))
            is_timed = isinstance(start_ms, int | float) and isinstance(duration_ms, int | float)  # not PNG text
            timing_s = (start_ms / 1000, duration_ms / 1000) if is_timed else (0, 0)
            yield DecodedImage(orient_pixels(pixels, orientation), *timing_s)


def read_image(path: Path, *, grayscale: bool = False) -> np.ndarray:
    """Return the upright first frame of `path`, as BGR or `grayscale`, or raise `SourceError`."""
    (image,) = decode_frames(path, read_header(path).frame_indices[:1], grayscale=grayscale)
    return image.pixels


def contains_still_image(path: Path) -> bool:
    """Return whether the content of `path` is exactly one image, and not an animation or a stream such as MJPEG."""
    with suppress(SourceError), _open_image(path) as image, path.open("rb") as file:
        if image.format == "TGA" or (image.format not in _JPEG_FORMATS and getattr(image, "is_animated", False)):
            return False
        data = file.read(_STREAM_PROBE_BYTES)
        return data.find(data[:8], 1) < 0  # a stream repeats its signature
    return False


@contextmanager
def _ignore_warnings() -> Iterator[None]:
    """Silence Pillow's warnings about large images and malformed metadata."""
    with _pillow_state_lock, warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def _open_image(path: Path) -> Iterator[Any]:
    """Open `path` without decoding it, and translate every failure in the block to a `SourceError`."""
    signature = b""
    try:
        with path.open("rb") as file:
            signature = file.peek(12)[:12]
            Image.preinit()
            is_heif = signature[4:8] == b"ftyp" and signature[8:] in _HEIF_BRANDS
            if is_heif:
                import pillow_heif  # deferred: it loads a large library that only HEIC files need

                pillow_heif.register_heif_opener()
            with _ignore_warnings():
                image = Image.open(file, formats=("AVIF", "HEIF") if is_heif else _FORMATS)
            check_frame_size(path, *image.size)
            yield image
    except SourceError:
        raise
    except Image.DecompressionBombError:
        raise make_frame_size_error(path) from None
    except Exception as error:  # the decoders raise many types for malformed data
        cause = "it is not an image, or is corrupt"
        if isinstance(error, MemoryError) or (signature and is_memory_low()):
            cause = "there is not enough memory to decode it"
        elif isinstance(error, ImportError):
            cause = f"HEIC images require the pillow-heif package ({error})"
        elif isinstance(error, UnidentifiedImageError) and signature.startswith(_TIFF_SIGNATURES):
            cause = "it is a corrupt TIFF, or has an unsupported sample format such as floating-point color or float64"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise SourceError(f"cannot read {path}: {cause}") from error


def _read_page_headers(path: Path, image: Any) -> ImageHeader:
    sizes_px = {}
    for page_index in range(image.n_frames):
        image.seek(page_index)
        subfile_type = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) if image.format == "TIFF" else 0
        if not subfile_type & _TIFF_THUMBNAIL_FLAG:
            check_frame_size(path, *image.size)
            sizes_px[page_index] = image.size  # both plugins apply the orientation
    sizes_px = sizes_px or {image.tell(): image.size}
    return ImageHeader(tuple(sizes_px), frozenset(sizes_px.values()))


def _get_exif_orientation(image: Image.Image) -> int:
    """Return the orientation that remains to be applied. `getexif` would decode a PNG, and would also obey XMP."""
    exif = Image.Exif()
    with suppress(Exception):  # malformed metadata does not make the pixels unusable
        exif.load(image.info.get("exif", b""))
        return int(exif.get(ExifTags.Base.Orientation, 1))
    return 1


def _decode_pixels(path: Path, image: Any, grayscale: bool) -> np.ndarray:
    if image.format in _JPEG_FORMATS:
        if grayscale:
            image.draft("L", None)  # decodes only the luma
        elif image.mode != "CMYK":
            # It decodes directly to BGR, which is a third faster. If it finds any defect, Pillow decides.
            with suppress(ValueError):
                return simplejpeg.decode_jpeg(path.read_bytes(), "BGR")
    if image.format == "AVIF" and 2 * image.width * image.height > (Image.MAX_IMAGE_PIXELS or math.inf):
        _load_large_avif(image)
    if _has_16_bit_color(image):
        image = _decode_16_bit_color(path, image)
    return convert_to_array(image, grayscale)


def _load_large_avif(image: Image.Image) -> None:
    """Pillow decodes AVIF up to half of its global pixel limit, which excludes a 48-megapixel photo."""
    with _pillow_state_lock:
        original_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 2 * MAX_PIXEL_COUNT
        try:
            image.load()
        finally:
            Image.MAX_IMAGE_PIXELS = original_limit


def _has_16_bit_color(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16)
    return image.format == "PNG" and not image.is_animated and ";16" in image.tile[0].args


def _decode_16_bit_color(path: Path, image: Any) -> Image.Image:
    """Pillow keeps only the high byte of each sample, so FFmpeg decodes images that use 14 bits or fewer."""
    tiff_orientation = image.tag_v2.get(ExifTags.Base.Orientation, 1) if image.format == "TIFF" else 1
    if max(maximum for _, maximum in image.getextrema()[:3]) > _MAX_HIGH_BYTE_OF_14_BITS:
        return image
    decoder: Any = av.CodecContext.create(image.format.lower(), "r")
    decoder.options = {"page": str(image.tell() + 1)} if image.tell() else {}
    decoder.thread_count = 1  # frame threading would delay the output
    (frame,) = decoder.decode(av.Packet(path.read_bytes()))
    return Image.fromarray(orient_pixels(scale_to_8_bits(frame.to_ndarray(format="rgb48le")), tiff_orientation))
