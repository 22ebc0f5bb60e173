"""Resizes whole images."""

import av
import numpy as np


def halve_image(image: np.ndarray) -> np.ndarray:
    """Average each 2x2 block of `image`, dropping an odd last row or column."""
    import cv2  # deferred: `letterbox_image` must work where OpenCV cannot be imported

    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def compute_letterbox_rectangle(size_px: tuple[int, int], bounds_px: tuple[int, int]) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of the largest centered rectangle with the aspect ratio of `size_px`."""
    scale = min(bounds_px[0] / size_px[0], bounds_px[1] / size_px[1])
    width_px, height_px = (max(round(scale * side_px), 1) for side_px in size_px)
    return (bounds_px[0] - width_px) // 2, (bounds_px[1] - height_px) // 2, width_px, height_px


def letterbox_image(image: np.ndarray, bounds_px: tuple[int, int]) -> np.ndarray:
    """Scale the BGR `image` to fit the (width, height) `bounds_px`, keeping its aspect ratio, and pad it with black."""
    left, top, width_px, height_px = compute_letterbox_rectangle((image.shape[1], image.shape[0]), bounds_px)
    frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="bgr24")
    interpolation = "AREA" if width_px < frame.width else "BILINEAR"
    scaled = frame.reformat(width_px, height_px, interpolation=interpolation, threads=1)
    padded = np.zeros((bounds_px[1], bounds_px[0], 3), np.uint8)
    padded[top : top + height_px, left : left + width_px] = scaled.to_ndarray()
    return padded
