"""Small helpers over Slicer's Qt binding."""

from collections.abc import Callable
from typing import Any

import qt


def connect(sender: Any, signature: str, slot: Callable[..., object]) -> None:
    # PythonQt only prints a line about a wrong signature, which would leave a control that does nothing.
    if not sender.connect(signature, slot):
        raise RuntimeError(f"{sender.className()} has no signal {signature}")


def named(widget: Any, name: str) -> Any:
    """The widget, under a name by which `slicer.util.findChild` finds it."""
    widget.objectName = name
    return widget


def message_label(name: str) -> Any:
    """A label that never reads a node's or segment's name as markup."""
    label = named(qt.QLabel(), name)
    label.textFormat = qt.Qt.PlainText
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    label.wordWrap = True
    return label


def show_message(label: Any, text: str) -> None:
    label.text = text
    label.visible = bool(text)


def show_entries(box: Any, entries: dict[str, str], current: str) -> None:
    """Make a combo box list the texts of `entries`, with their keys as item data."""
    if [(box.itemData(row), box.itemText(row)) for row in range(box.count)] != list(entries.items()):
        box.clear()
        for key, text in entries.items():
            box.addItem(text, key)
    box.currentIndex = box.findData(current)


class Form:
    """Titled rows. Unlike Qt 5's form layout, a grid leaves no gap where a row is hidden."""

    def __init__(self, parent: Any) -> None:
        self._grid = qt.QGridLayout(parent)
        self._grid.setColumnStretch(1, 1)
        self._rows: dict[str, tuple[Any, Any]] = {}

    def add(self, name: str, title: str, tip: str, field: Any) -> None:
        label = qt.QLabel(title)
        field.accessibleName = title
        for column, widget in enumerate((label, field)):
            widget.toolTip = tip
            self._grid.addWidget(widget, len(self._rows), column)
        self._rows[name] = (label, field)

    def show_only(self, names: set[str]) -> None:
        for name, row in self._rows.items():
            for widget in row:
                widget.visible = name in names
