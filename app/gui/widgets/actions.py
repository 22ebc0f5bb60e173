"""Creates the actions that menus, toolbars and shortcuts share, and renders their icons."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QIcon, QImage, QKeySequence, QPalette, QPixmap
from PySide6.QtWidgets import QWidget

from mvface.app.gui.state.preference_keys import PreferenceKey
from mvface.app.gui.state.preferences import Preferences

# SVG elements in a 24x24 view box. Icon themes are often missing, and Qt's built-in icons are invisible on dark themes.
_ICON_SVG = {
    "open": '<path d="M3 6h6l2 2h10v11H3z" fill="none"/>',
    "camera": '<path d="M3 7h12v10H3zM15 11l6-3v8l-6-3" fill="none"/>',
    "stream": '<g fill="none"><circle cx="12" cy="12" r="9"/><ellipse cx="12" cy="12" rx="4" ry="9"/>'
    '<path d="M3 12h18"/></g>',
    "record": '<circle cx="12" cy="12" r="7" fill="#e5484d" stroke="none"/>',
    "stop": '<path d="M7 7h10v10H7z" fill="#e5484d" stroke="#e5484d"/>',
    "microphone": '<g fill="none"><rect x="9" y="3" width="6" height="11" rx="3"/>'
    '<path d="M5 11a7 7 0 0 0 14 0M12 18v3"/></g>',
    "mark_start": '<path d="M14 5H9v14h5" fill="none"/>',
    "mark_end": '<path d="M10 5h5v14h-5" fill="none"/>',
    "snapshot": '<g fill="none"><path d="M3 8h4l2-3h6l2 3h4v11H3z"/><circle cx="12" cy="13" r="3"/></g>',
    "export": '<path d="M12 3v12M7 10l5 5 5-5M4 16v4h16v-4" fill="none"/>',
    "play": '<path d="M8 5l11 7-11 7z"/>',
    "pause": '<path d="M7 5h2v14H7zM15 5h2v14h-2z"/>',
    "forward": '<path d="M6 7l8 5-8 5zM18 6v12"/>',
    "back": '<path d="M18 7l-8 5 8 5zM6 6v12"/>',
    "loop": '<path d="M4 12V8h16l-4-4M20 12v4H4l4 4" fill="none"/>',
    "driver": '<g fill="none"><circle cx="12" cy="12" r="9"/><circle cx="12" cy="12" r="2"/>'
    '<path d="M3 11l7 1M21 11l-7 1M12 14v7"/></g>',
    "mirror": '<path d="M12 3v18M8 7v10H3z" fill="none"/><path d="M16 7v10h5z"/>',
}


def create_action(
    parent: QWidget,
    text: str,
    shortcut: str = "",
    tooltip: str = "",
    callback: Callable[[], object] | None = None,
    icon: str = "",
) -> QAction:
    """Return an action. `text` has `&` before its mnemonic, and `shortcut`, such as "Ctrl+O", joins the tooltip."""
    action = QAction(text, parent)
    action.setShortcut(QKeySequence(shortcut))
    shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"{tooltip} ({shortcut_text})" if shortcut_text else tooltip)
    if callback:
        action.triggered.connect(lambda: callback())
    if icon:
        set_icon(action, icon, parent)
    return action


def bind_to_preference(action: QAction, preferences: Preferences, key: PreferenceKey[bool]) -> None:
    """Make `action` checkable, with its state stored under `key` in `preferences`."""
    action.setCheckable(True)
    action.setChecked(preferences.get_value(key))
    action.toggled.connect(partial(preferences.set_value, key))


def set_icon(action: QAction, icon_name: str, widget: QWidget) -> None:
    """Give `action` the icon `icon_name` in the text color of `widget`, unless it already has it."""
    color = widget.palette().color(QPalette.ColorGroup.Active, QPalette.ColorRole.WindowText).name()
    if (action.property("icon_name"), action.property("icon_color")) == (icon_name, color):
        return
    action.setProperty("icon_name", icon_name)
    action.setProperty("icon_color", color)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="72" height="72" viewBox="0 0 24 24" fill="{color}" '
        f'stroke="{color}" stroke-width="1.8" stroke-linejoin="round" stroke-linecap="round">'
        f"{_ICON_SVG[icon_name]}</svg>"
    )
    action.setIcon(QIcon(QPixmap.fromImage(QImage.fromData(svg.encode()))))


def refresh_icons(window: QWidget) -> None:
    """Render the icons of all actions in `window` again, after a theme change."""
    for action in window.findChildren(QAction):
        if icon_name := action.property("icon_name"):
            set_icon(action, icon_name, window)
