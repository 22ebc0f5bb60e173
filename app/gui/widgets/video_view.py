"""Displays a frame, with its overlay painted at the screen's resolution."""

import time

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QMouseEvent, QPainter, QPaintEvent, QRegion, QTransform
from PySide6.QtWidgets import QWidget

from mvface.imaging.resize import halve_image
from mvface.rendering.annotator import draw_shapes
from mvface.rendering.glyphs import compute_label_box, compute_text_inset_px
from mvface.rendering.layers import DEFAULT_LAYERS
from mvface.rendering.overlay import build_primitives
from mvface.rendering.primitives import DrawPrimitive, Text
from mvface.rendering.viewport import Viewport
from mvface.result import Result
from mvface.sources.base import Frame

_BACKGROUND_COLOR = QColor(14, 16, 19)


class VideoView(QWidget):
    """Paints one result, scaled to fit the widget.

    Attributes:
        frame_painted: Emitted once per result, with the seconds from its capture to the end of its painting.
        image_clicked: Emitted with the x and y of a click, in image pixels.
        result: The displayed result, or None.
        layers: The keys of the overlay layers to paint.
        is_mirrored: Whether the frame is flipped horizontally.
    """

    frame_painted = Signal(float)
    image_clicked = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.layers = DEFAULT_LAYERS
        self.is_mirrored = False
        self._is_result_new = False
        self._bgra_buffer = np.empty((0, 0, 4), np.uint8)  # reused: allocating it costs as much as filling it
        self.setMinimumSize(240, 160)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Video with landmarks")

    def show_result(self, result: Result | None) -> None:
        """Display `result`, or only the background if it is None."""
        self.result = result
        self._is_result_new = True
        self.update()

    def set_display_options(self, layers: frozenset[str], is_mirrored: bool) -> None:
        """Set `layers` and `is_mirrored`, and repaint."""
        self.layers = layers
        self.is_mirrored = is_mirrored
        self.update()

    def compute_viewport(self, image_size_px: tuple[int, int]) -> Viewport:
        """Return the largest centered viewport for an image of `image_size_px` (width, height).

        It is aligned to device pixels, so that Qt can copy the image without resampling it. Its sides are even,
        which `scale_to_bgra` converts fastest.
        """
        pixel_ratio = self.devicePixelRatioF()
        image_width, image_height = image_size_px
        scale = pixel_ratio * min(self.width() / image_width, self.height() / image_height)
        width, height = (max(round(scale * side_px) // 2 * 2, 2) for side_px in image_size_px)
        left, top = (pixel_ratio * self.width() - width) // 2, (pixel_ratio * self.height() - height) // 2
        return Viewport(
            left / pixel_ratio, top / pixel_ratio, width / pixel_ratio, height / pixel_ratio, self.is_mirrored
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.result and event.button() == Qt.MouseButton.LeftButton:
            width_px, height_px = size_px = self.result.size_px
            (left, top), (right, bottom) = self.compute_viewport(size_px).map_points(
                np.array([(0, 0), size_px]), size_px
            )
            x, y = event.position().x(), event.position().y()
            self.image_clicked.emit(width_px * (x - left) / (right - left), height_px * (y - top) / (bottom - top))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.result is None:
                painter.fillRect(self.rect(), _BACKGROUND_COLOR)
                return
            viewport = self.compute_viewport(self.result.size_px)
            image_rect = QRectF(viewport.left_px, viewport.top_px, viewport.width_px, viewport.height_px)
            letterbox = QRegion(self.rect()).subtracted(image_rect.toRect().adjusted(1, 1, -1, -1))
            for rect in letterbox:  # type: ignore[attr-defined]
                painter.fillRect(rect, _BACKGROUND_COLOR)
            primitives = build_primitives(self.result, self.layers, viewport)
            self._paint_image(painter, self.result, primitives, image_rect)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for text in primitives:
                if isinstance(text, Text):
                    self._paint_text(painter, text)
        if self._is_result_new:
            self._is_result_new = False
            self.frame_painted.emit(time.perf_counter() - self.result.captured_s)

    def _paint_image(self, painter: QPainter, frame: Frame, primitives: list[DrawPrimitive], rect: QRectF) -> None:
        """Scale `frame` and draw the shapes among `primitives` on it. QPainter does both several times more slowly."""
        pixel_ratio = self.devicePixelRatioF()
        size_px = round(rect.width() * pixel_ratio), round(rect.height() * pixel_ratio)
        pixels = None if isinstance(frame.buffer, np.ndarray) else frame.buffer.scale_to_bgra(size_px)
        if pixels is None:
            pixels = self._scale_array(frame.image, size_px)
        if self.is_mirrored:
            cv2.flip(pixels, 1, pixels)
        # Qt's coordinates refer to the corners of pixels, and the rasterizer's to their centers.
        draw_shapes(pixels[..., :3], primitives, (rect.left() + 0.5, rect.top() + 0.5), pixel_ratio)
        row_bytes = pixels.strides[0]
        padded_rows = as_strided(pixels, (len(pixels), row_bytes), (row_bytes, 1))  # Qt needs a contiguous buffer
        qt_image = QImage(padded_rows.data, *size_px, row_bytes, QImage.Format.Format_RGB32)
        qt_image.setDevicePixelRatio(pixel_ratio)
        painter.drawImage(rect.topLeft(), qt_image)

    def _scale_array(self, image: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
        width, height = size_px
        while image.shape[1] > 2 * width and len(image) > 1:
            image = halve_image(image)
        if self._bgra_buffer.shape[:2] != (height, width):
            self._bgra_buffer = np.empty((height, width, 4), np.uint8)
        if width < image.shape[1]:  # convert the color format at the smaller size
            return cv2.cvtColor(cv2.resize(image, size_px), cv2.COLOR_BGR2BGRA, self._bgra_buffer)
        return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), size_px, self._bgra_buffer)

    def _paint_text(self, painter: QPainter, text: Text) -> None:
        font = self.font()
        font.setPixelSize(round(text.height_px))
        painter.setFont(font)
        painter.setPen(QColor(*text.color))
        # The space was allocated with another font's metrics, so condense this one if it is wider.
        left, top, right, bottom = compute_label_box(text)
        inset_x_px, inset_y_px = compute_text_inset_px(text)
        max_width_px = right - left - 2 * inset_x_px
        scale = min(max_width_px / QFontMetricsF(font).horizontalAdvance(text.text), 1)
        if text.background is not None:
            painter.fillRect(QRectF(left, top, right - left, bottom - top), QColor(*text.background))
            left, bottom = left + inset_x_px, bottom - inset_y_px
        painter.setTransform(QTransform(scale, 0, 0, 1, left, bottom))
        painter.drawText(QPointF(), text.text)
        painter.resetTransform()
