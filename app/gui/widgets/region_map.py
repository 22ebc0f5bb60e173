"""A live map of the five pose regions in shape space, with each face as a dot and its recent trail."""

import itertools
from collections import deque
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap, QPixmapCache
from PySide6.QtWidgets import QWidget

from mvface.face import Face
from mvface.geometry.pose_regions import DOWN, FRONT, LEFT, RIGHT, UP
from mvface.rendering.colors import REGION_COLORS
from mvface.rendering.labels import get_region_name

# Map coordinates are those of `Face.region_position`, in which the frontal region spans [-1, 1].
_EXTENT = 3.0
_REGION_OUTLINES = {
    FRONT: ((-1, -1), (1, -1), (1, 1), (-1, 1)),
    UP: ((-1, -1), (1, -1), (_EXTENT, -_EXTENT), (-_EXTENT, -_EXTENT)),
    RIGHT: ((1, -1), (1, 1), (_EXTENT, _EXTENT), (_EXTENT, -_EXTENT)),
    DOWN: ((1, 1), (-1, 1), (-_EXTENT, _EXTENT), (_EXTENT, _EXTENT)),
    LEFT: ((-1, 1), (-1, -1), (-_EXTENT, -_EXTENT), (-_EXTENT, _EXTENT)),
}
_LABEL_POSITIONS = {UP: (0, -2.4), LEFT: (-2.05, 1), FRONT: (0, 0.65), RIGHT: (2.05, 1), DOWN: (0, 2.4)}
_MARGIN_PX = 6
_TRAIL_DURATION_S = 1.5
_TRAIL_STRIDE = 2


class _TrailSample(NamedTuple):
    time_s: float
    x: float
    y: float


class RegionMapView(QWidget):
    """Draws the pose regions, and highlights the `active_regions`, which are those that contain a face."""

    def __init__(self) -> None:
        super().__init__()
        self.active_regions: set[int] = set()
        self._is_mirrored = False
        self._trails: dict[int, deque[_TrailSample]] = {}  # by face id
        self.setMinimumSize(140, 140)
        self.setAccessibleName("Map of the pose regions")
        self.setToolTip("Yaw is horizontal and pitch is vertical. The highlighted region's forests are in use")

    def set_mirrored(self, is_mirrored: bool) -> None:
        """Flip the map horizontally if `is_mirrored`."""
        self._is_mirrored = is_mirrored
        self.update()

    def show_faces(self, faces: list[Face], time_s: float) -> None:
        """Extend the trails of `faces` to `time_s`, and discard all other trails."""
        self.active_regions = {face.region for face in faces}
        self._trails = {face.id: self._trails.get(face.id, deque()) for face in faces}
        for face in faces:
            trail = self._trails[face.id]
            if trail and time_s <= trail[-1].time_s:
                trail.clear()
            trail.append(_TrailSample(time_s, *face.region_position))
            while time_s - trail[0].time_s > _TRAIL_DURATION_S:
                trail.popleft()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(220, 220)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._get_background())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for trail in self._trails.values():
                newest_first = list(trail)[::-_TRAIL_STRIDE]  # always includes the latest sample
                self._paint_trail(painter, [self._map_to_widget(x, y) for _, x, y in reversed(newest_first)])

    def _get_background(self) -> QPixmap:
        """Return the regions as a cached pixmap, because they change far less often than the trails."""
        pixel_ratio = self.devicePixelRatioF()
        cache_key = repr(
            ("regions", self.size(), pixel_ratio, self.palette().cacheKey(), self._is_mirrored, self.active_regions)
        )
        background = QPixmap()
        if not QPixmapCache.find(cache_key, background):
            background = QPixmap(self.size() * pixel_ratio)
            background.setDevicePixelRatio(pixel_ratio)
            background.fill(Qt.GlobalColor.transparent)
            with QPainter(background) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint_regions(painter)
            QPixmapCache.insert(cache_key, background)
        return background

    def _map_to_widget(self, x: float, y: float) -> QPointF:
        overshoot = max(abs(x) / _EXTENT, abs(y) / _EXTENT, 1)  # points outside the map are projected onto its edge
        scale = (min(self.width(), self.height()) / 2 - _MARGIN_PX) / _EXTENT / overshoot
        return QPointF(self.width() / 2 + scale * (-x if self._is_mirrored else x), self.height() / 2 + scale * y)

    def _paint_regions(self, painter: QPainter) -> None:
        palette = self.palette()
        painter.setPen(QPen(palette.window().color(), 2))
        for region, outline in _REGION_OUTLINES.items():
            alpha = 235 if region in self.active_regions else 55
            painter.setBrush(QColor(*REGION_COLORS[region], alpha))
            painter.drawPolygon([self._map_to_widget(x, y) for x, y in outline])
        for region, (x, y) in _LABEL_POSITIONS.items():
            painter.setPen(QColor(Qt.GlobalColor.black) if region in self.active_regions else palette.text().color())
            label_rect = QRectF(0, 0, 100, 30)
            label_rect.moveCenter(self._map_to_widget(x, y))
            text = f"{region} {get_region_name(region, self._is_mirrored)}"
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_trail(self, painter: QPainter, points: list[QPointF]) -> None:
        color = self.palette().text().color()
        for index, (start, end) in enumerate(itertools.pairwise(points)):
            color.setAlphaF((index + 1) / len(points))
            painter.setPen(QPen(color, 2))
            painter.drawLine(start, end)
        painter.setPen(QPen(QColor(Qt.GlobalColor.black), 2))
        painter.setBrush(Qt.GlobalColor.white)
        painter.drawEllipse(points[-1], 5, 5)
