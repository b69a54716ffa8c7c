"""Small helpers over Slicer's Qt binding."""

from collections.abc import Callable
from typing import Any

import ctk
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


def show_message(label: Any, text: str, warning: bool = False) -> None:
    label.text = text
    style = "color: #d9480f" if warning else ""
    if label.styleSheet != style:
        label.styleSheet = style
    label.visible = bool(text)


def fit_messages(panel: Any) -> bool:
    """Make each message insist on the height that its lines need, and say whether that changed anything.

    Wrapping alone is not enough: once a module has been opened twice, Slicer keeps the first height it was told.
    """
    changed = False
    for child in panel.children():
        if child.inherits("QLabel") and child.wordWrap and child.visible:
            former, child.minimumHeight = child.minimumHeight, 0
            child.minimumHeight = max(child.heightForWidth(child.width), 0)
            changed |= child.minimumHeight != former
        elif child.className() in ("QWidget", "ctkCollapsibleButton"):
            changed |= fit_messages(child)
    return changed


def show_value(box: Any, value: float) -> None:
    # Setting an unchanged value would rewrite the text while the user types it.
    if box.value != value:
        box.value = value


def row_of(*widgets: Any, stretched: int | None = None) -> Any:
    """The widgets side by side. They share the spare width, or the first `stretched` of them do."""
    row = qt.QWidget()
    layout = qt.QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(stretched is None or index < stretched))
    return row


def show_entries(box: Any, entries: dict[str, str], current: str) -> None:
    """Make a combo box list the texts of `entries`, with their keys as item data."""
    if [(box.itemData(row), box.itemText(row)) for row in range(box.count)] != list(entries.items()):
        box.clear()
        for key, text in entries.items():
            box.addItem(text, key)
    box.currentIndex = box.findData(current)


class Wiring:
    """Connects widgets to actions, which run when the user works a widget and not when the view sets it."""

    def __init__(self) -> None:
        self.drawing = False

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        def act(*arguments: Any) -> None:
            if not self.drawing:
                action(*arguments)

        return act

    def on(self, sender: Any, signature: str, action: Callable[[], object]) -> None:
        connect(sender, signature, lambda: self.guarded(action)())

    def button(self, name: str, text: str, tip: str, action: Callable[[], object]) -> Any:
        button = named(qt.QPushButton(text), name)
        button.toolTip = tip
        self.on(button, "clicked()", action)
        return button

    def switch(self, name: str, text: str, action: Callable[[bool], object]) -> Any:
        box = named(qt.QCheckBox(text), name)
        self.on(box, "toggled(bool)", lambda: action(box.checked))
        return box

    def combo(self, name: str, action: Callable[[str], object]) -> Any:
        """`action` gets the key that `show_entries` gave to the chosen entry."""
        box = named(qt.QComboBox(), name)
        self.on(box, "currentIndexChanged(int)", lambda: action(box.currentData))
        return box


class Form:
    """Titled rows. Unlike Qt 5's form layout, a grid leaves no gap where a row is hidden."""

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        self._grid = qt.QGridLayout(self.widget)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(1, 1)
        self._rows: dict[str, tuple[Any, Any]] = {}

    def add(self, name: str, title: str, tip: str, field: Any) -> None:
        label = qt.QLabel(title)
        field.accessibleName = title
        for column, widget in enumerate((label, field)):
            widget.toolTip = tip or widget.toolTip
            self._grid.addWidget(widget, len(self._rows), column)
        self._rows[name] = (label, field)

    def retitle(self, name: str, title: str) -> None:
        label, field = self._rows[name]
        label.text = field.accessibleName = title

    def show_only(self, names: set[str]) -> None:
        for name, row in self._rows.items():
            for widget in row:
                widget.visible = name in names


def section(name: str, title: str, content: Any, collapsed: bool) -> Any:
    """The content is one widget, since the button shows and hides its direct children itself."""
    button = named(ctk.ctkCollapsibleButton(), name)
    button.text = title
    qt.QVBoxLayout(button).addWidget(content)
    button.collapsed = collapsed
    return button


def column_of(*widgets: Any) -> Any:
    column = qt.QWidget()
    layout = qt.QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return column
