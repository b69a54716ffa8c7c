"""A user at a module's panel, who finds widgets by object name and cannot work a hidden or disabled one."""

import time

import numpy as np
from PIL import ImageQt
from PySide6 import QtCore, QtTest, QtWidgets

from Testing.host import widgets


class User:
    patience_seconds = 3600

    def __init__(self, module, window=None):
        """`window` is the module's own panel unless given, as a `SegmentEditor` can be."""
        self.module = module
        self.window = window or module.widgetRepresentation()
        self.window.layout().setSizeConstraint(QtWidgets.QLayout.SizeConstraint.SetNoConstraint)
        self.window.resize(480, 720)
        self.window.enter()

    def find(self, name):
        QtWidgets.QApplication.processEvents()
        (widget,) = self.window.findChildren(QtWidgets.QWidget, name)
        return widget

    def sees(self, name):
        widget = self.find(name)
        return widget.isVisible() and not _folded_away(widget)

    def reads(self, name):
        """The text that a label or a box shows; empty if it is out of sight."""
        widget = _box_of(self.find(name))
        if not self.sees(name):
            return ""
        return widget.currentText() if isinstance(widget, QtWidgets.QComboBox) else widget.text()

    def options(self, name):
        box = _box_of(self.find(name))
        return [box.itemText(row) for row in range(box.count())]

    def click(self, name):
        button = self._reach(name)
        position = QtCore.QPoint(8, min(button.height(), widgets.ctkCollapsibleButton.BAR_HEIGHT) // 2)
        QtTest.QTest.mouseClick(button, QtCore.Qt.MouseButton.LeftButton, pos=position)

    def choose(self, name, choice):
        """Pick a node (or None) in a node selector, or an entry of a combo box by its data."""
        widget = self._reach(name)
        if isinstance(widget, widgets.qMRMLNodeComboBox):
            choice = choice.GetID() if choice else ""
        box = _box_of(widget)
        row = box.findData(choice)
        if row < 0:
            raise LookupError(f"{name} does not offer {choice!r}, only {self.options(name)}")
        box.setCurrentIndex(row)
        box.activated.emit(row)

    def type(self, name, value, enter=True):
        field = self._reach(name)
        field.selectAll()
        QtTest.QTest.keyClick(field, QtCore.Qt.Key.Key_Delete)
        QtTest.QTest.keyClicks(field, str(value))
        if enter:
            QtTest.QTest.keyClick(field, QtCore.Qt.Key.Key_Return)

    def drag(self, name, *values):
        """Take hold of a slider and move it through these values. Nothing else gets to run meanwhile."""
        slider = self._reach(name)
        slider.setSliderDown(True)
        for value in values:
            slider.setSliderPosition(value)
        slider.setSliderDown(False)

    def table(self, name):
        """The rows of a table view, as texts by column title."""
        model = self._reach(name).model()
        titles = [model.horizontalHeaderItem(column).text() for column in range(model.columnCount())]
        return [{t: model.item(row, c).text() for c, t in enumerate(titles)} for row in range(model.rowCount())]

    def wait_until(self, condition):
        deadline = time.monotonic() + self.patience_seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("the panel did not get there")
            QtWidgets.QApplication.processEvents()

    def wait(self):
        """Until the work under way has ended."""
        self.wait_until(lambda: not self.sees("progress"))

    def press(self, name):
        """Click a button, and wait for what it starts."""
        self.click(name)
        self.wait()

    def apply(self):
        self.press("apply")

    def picture(self, width=480):
        """The window as an RGB array, as tall as its contents need."""
        for _ in range(3):  # each pass settles one more level of nested layouts
            QtWidgets.QApplication.processEvents()
            layout = self.window.layout()
            self.window.resize(width, max(layout.totalHeightForWidth(width), layout.totalMinimumSize().height()))
        return np.asarray(ImageQt.fromqpixmap(self.window.grab()).convert("RGB"))

    def _reach(self, name):
        widget = self.find(name)
        if not (self.sees(name) and widget.isEnabled()):
            raise LookupError(f"{name} is {'disabled' if self.sees(name) else 'out of sight'}")
        return widget


def _box_of(widget):
    return widget.box if isinstance(widget, widgets.qMRMLNodeComboBox) else widget


def _folded_away(widget):
    parent = widget.parentWidget()
    return parent is not None and (getattr(parent, "collapsed", False) or _folded_away(parent))
