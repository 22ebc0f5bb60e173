"""A video frame in the decoder's pixel format. Tracking and recording use it directly; BGR conversion is lazy."""

import threading
from functools import cached_property
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from mvface.errors import SourceError

_PLANAR_YUV_FORMATS = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
# FFmpeg's color matrix values. Its converter supports none of the first three.
_RESERVED_MATRIX, _YCGCO_MATRIX, _BT2020_CONSTANT_LUMINANCE_MATRIX = 3, 8, 10
_BT709_MATRIX, _UNSPECIFIED_MATRIX, _BT2020_MATRIX = 1, 2, 9
_SUBSTITUTE_MATRICES = {_RESERVED_MATRIX: _UNSPECIFIED_MATRIX, _BT2020_CONSTANT_LUMINANCE_MATRIX: _BT2020_MATRIX}


class _ThreadLocalConverter(threading.local):
    """One reformatter per thread and output format: it is slow to initialize and is not thread-safe."""

    def __init__(self) -> None:
        self.reformat, self.scale, self.convert_scaled = (VideoReformatter().reformat for _ in range(3))


_converter = _ThreadLocalConverter()


class Orientation(NamedTuple):
    """What makes a frame upright: a vertical flip if `is_flipped`, then counterclockwise `quarter_turns`."""

    is_flipped: bool = False
    quarter_turns: int = 0


class DecodedFrame:
    """Upright views of the decoder's `frame`. `width_px` is its width after correction for non-square pixels."""

    def __init__(self, frame: av.VideoFrame, width_px: int, orientation: Orientation) -> None:
        if frame.colorspace in _SUBSTITUTE_MATRICES:
            frame.colorspace = _SUBSTITUTE_MATRICES[frame.colorspace]
        self._frame = frame
        self._width_px = width_px
        self._is_flipped, self._quarter_turns = orientation
        is_top_down = frame.planes[0].line_size > 0
        self._has_usable_planes = frame.format.name in _PLANAR_YUV_FORMATS and width_px == frame.width and is_top_down

    @cached_property
    def tracking_image(self) -> np.ndarray:
        """The upright luma plane if it is available without conversion, otherwise `bgr`."""
        return self._get_upright_plane(0) if self._has_usable_planes else self.bgr

    @cached_property
    def bgr(self) -> np.ndarray:
        """The upright image, as (height, width, 3) BGR uint8."""
        frame = self._frame
        if frame.colorspace == _YCGCO_MATRIX and not frame.format.is_rgb:
            image = _convert_ycgco_to_bgr(frame, self._width_px)
        else:
            try:
                image = _converter.reformat(frame, width=self._width_px, format="bgr24", threads=1).to_ndarray()
            except av.FFmpegError as error:
                raise SourceError(
                    f"cannot convert the video to RGB: pixel format {frame.format.name} with color matrix "
                    f"{frame.colorspace} (ITU-T H.273) is not supported"
                ) from error
        return np.ascontiguousarray(self._orient_upright(image))

    def scale_to_bgra(self, size_px: tuple[int, int]) -> np.ndarray | None:
        """Return the upright image as BGRA at `size_px` (width, height), or None if that needs `bgr`.

        The rows may be padded. Scaling first lets FFmpeg use its unscaled converter, which is about a third faster
        overall at even sizes.
        """
        if not self._has_usable_planes or self._frame.colorspace == _YCGCO_MATRIX:
            return None
        width_px, height_px = size_px[::-1] if self._quarter_turns % 2 else size_px
        try:
            scaled = _converter.scale(self._frame, width_px, height_px, threads=1)
            pixels = _converter.convert_scaled(scaled, format="bgra", threads=1).to_ndarray()
        except av.FFmpegError:  # `bgr` raises an error that names the cause
            return None
        is_upright = not (self._is_flipped or self._quarter_turns)
        return pixels if is_upright else np.ascontiguousarray(self._orient_upright(pixels))

    def rotate_frame(self, quarter_turns: int) -> DecodedFrame:
        """Return views that are rotated counterclockwise by a further `quarter_turns` times 90 degrees."""
        orientation = Orientation(self._is_flipped, (self._quarter_turns + quarter_turns) % 4)
        return DecodedFrame(self._frame, self._width_px, orientation)

    def get_yuv420_planes(self) -> list[np.ndarray] | None:
        """Return the upright Y, U and V planes, or None unless they are limited-range YCbCr 4:2:0 of even size."""
        frame = self._frame
        if not self._has_usable_planes or frame.format.name != "yuv420p" or frame.color_range == ColorRange.JPEG:
            return None
        if frame.width % 2 or frame.height % 2 or frame.colorspace == _YCGCO_MATRIX:
            return None
        return [self._get_upright_plane(index) for index in range(3)]

    def _get_upright_plane(self, index: int) -> np.ndarray:
        return self._orient_upright(get_plane_pixels(self._frame.planes[index]))

    def _orient_upright(self, pixels: np.ndarray) -> np.ndarray:
        if self._is_flipped:
            pixels = pixels[::-1]
        return np.rot90(pixels, self._quarter_turns) if self._quarter_turns else pixels

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.bgr,)  # FFmpeg frames cannot be pickled or copied


def infer_bit_depth(samples: np.ndarray) -> int:
    """Return the smallest common bit depth that holds the integer `samples`. Cameras store 10 or 12 bits in 16."""
    bit_count = int(samples.max()).bit_length()
    return next((depth for depth in (8, 10, 12, 14, 16) if depth >= bit_count), bit_count)


def get_output_matrix(frame: av.VideoFrame) -> int:
    """Return the color matrix with which to encode `frame`: its own, unless it is converted to another."""
    if frame.colorspace == _YCGCO_MATRIX:
        return _BT709_MATRIX
    return _SUBSTITUTE_MATRICES.get(frame.colorspace, frame.colorspace)


def _convert_ycgco_to_bgr(frame: av.VideoFrame, width_px: int) -> np.ndarray:
    # With equal source and destination matrices, the converter only resamples the planes.
    planes = _converter.reformat(
        frame, width=width_px, format="yuv444p", src_colorspace="itu709", dst_colorspace="itu709", threads=1
    ).to_ndarray()
    luma, green_chroma, orange_chroma = planes - np.array([0, 128, 128], np.float32)[:, None, None]
    base = luma - green_chroma
    image = np.stack([base - orange_chroma, luma + green_chroma, base + orange_chroma], axis=-1)
    if frame.color_range != ColorRange.JPEG:  # YCgCo applies the limited range to R, G and B
        image = (image - 16) * (255 / 219)
    return image.round().clip(0, 255).astype(np.uint8)


def get_plane_pixels(plane: av.video.plane.VideoPlane) -> np.ndarray:
    """Return a (height, width) view of `plane` that excludes the row padding."""
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
