"""Widgets that show messages: a banner above the video, and a placeholder page instead of it."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QProgressBar, QPushButton, QVBoxLayout, QWidget

_ERROR_BACKGROUND = "rgba(229, 72, 77, 60)"
_INFO_BACKGROUND = "rgba(70, 160, 255, 60)"


def format_error(error: object, prefix: str = "Error") -> str:
    """Return the message of `error` as a sentence. It may start with a name, so it is not capitalized."""
    return f"{prefix}: {str(error).rstrip('.')}."


def create_plain_label() -> QLabel:
    """Return a label that is safe for file names: it never parses HTML, and long text cannot widen the window."""
    label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)
    return label


class Banner(QFrame):
    """A dismissible bar that shows one message in `label`."""

    def __init__(self) -> None:
        super().__init__()
        self.label = create_plain_label()
        self._directory = Path()
        self._source_warning = ""
        self._shows_only_errors = False
        self._open_directory_button = QPushButton("Open folder")
        self._open_directory_button.clicked.connect(self._open_directory)
        dismiss_button = QPushButton("Dismiss")
        dismiss_button.clicked.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 6, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(self._open_directory_button)
        layout.addWidget(dismiss_button)
        self.hide()

    def show_error(self, text: str) -> None:
        """Show `text` as an error."""
        self._open_directory_button.hide()
        self._show_message(text, _ERROR_BACKGROUND)

    def show_file_message(self, text: str, path: Path) -> None:
        """Show `text` with a button that opens the directory of `path`."""
        self._directory = path.parent
        self._open_directory_button.show()
        self._show_message(text, _INFO_BACKGROUND)
        self.setHidden(self._shows_only_errors)

    def set_errors_only(self, shows_only_errors: bool) -> None:
        """Hide the current message, unless it is an error, and later ones too, if `shows_only_errors`."""
        self._shows_only_errors = shows_only_errors
        if shows_only_errors and not self._open_directory_button.isHidden():
            self.hide()

    def set_source_warning(self, message: str) -> None:
        """Show `message` if it has changed. An empty `message` hides the previous warning, but no other message."""
        if message == self._source_warning:
            return
        if message:
            self.show_error(format_error(message, "Warning"))
        elif self.label.text() == format_error(self._source_warning, "Warning"):
            self.hide()
        self._source_warning = message

    def _show_message(self, text: str, background: str) -> None:
        self.label.setText(text)
        self.setStyleSheet(f"Banner {{ background: {background} }}")
        self.show()

    def _open_directory(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._directory))


class PlaceholderPage(QWidget):
    """Shown while there is no frame: either startup progress, or an error with a button for each of `actions`."""

    def __init__(self, actions: list[QAction]) -> None:
        super().__init__()
        self.label = create_plain_label()
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        font = self.label.font()
        font.setPointSizeF(1.25 * font.pointSizeF())
        self.label.setFont(font)
        self._busy_indicator = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self._busy_indicator.setFixedSize(200, 8)
        self._buttons = [QPushButton(action.iconText()) for action in actions]
        button_layout = QHBoxLayout()
        button_layout.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for button, action in zip(self._buttons, actions, strict=True):
            button.setToolTip(action.toolTip())
            button.clicked.connect(action.trigger)
            button_layout.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch()
        layout.addWidget(self.label)
        layout.addWidget(self._busy_indicator, alignment=Qt.AlignmentFlag.AlignCenter)
        layout.addLayout(button_layout)
        layout.addStretch()

    def show_message(self, text: str, *, is_busy: bool) -> None:
        """Show `text` with a busy indicator if `is_busy`, otherwise with the buttons."""
        self.label.setText(text)
        self._busy_indicator.setVisible(is_busy)
        for button in self._buttons:
            button.setVisible(not is_busy)
