"""Stand-ins for the CTK and Slicer widgets, with the defaults and the habits of the real ones."""

import functools
import weakref
from typing import ClassVar

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

Scene = slicer.vtkMRMLScene


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    """A title bar above a layout, which it hides when collapsed."""

    BAR_HEIGHT = 24

    def __init__(self, parent=None):
        super().__init__(parent)
        self.collapsed = False
        self.setContentsMargins(0, self.BAR_HEIGHT, 0, 0)
        self.clicked.connect(self._toggle)

    def setCollapsed(self, collapsed):
        if collapsed == self.collapsed:
            return
        self.collapsed = collapsed
        self.setMaximumHeight(self.BAR_HEIGHT if collapsed else 2**24 - 1)
        self.setMinimumHeight(self.BAR_HEIGHT if collapsed else 0)

    def _toggle(self):
        self.setCollapsed(not self.collapsed)

    def hitButton(self, position):
        return position.y() < self.BAR_HEIGHT

    def paintEvent(self, _event):
        painter = QtGui.QPainter(self)
        bar = QtCore.QRect(0, 0, self.width(), self.BAR_HEIGHT)
        painter.fillRect(bar, self.palette().midlight())
        title = f" {'▸' if self.collapsed else '▾'} {self.text()}"
        painter.drawText(bar, QtCore.Qt.AlignmentFlag.AlignVCenter, title)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Lists a scene's nodes. Like the real box, it changes its own selection, and signals, when the scene changes."""

    SIGNALS: ClassVar = {"currentNodeChanged(vtkMRMLNode*)": "node_changed"}
    node_changed = QtCore.Signal(object)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.nodeTypes = []
        self.noneEnabled = self.renameEnabled = False
        self.addEnabled = self.removeEnabled = self.showChildNodeTypes = True
        self.noneDisplay = "None"
        self._scene = None
        self.box = QtWidgets.QComboBox()
        self.box.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.box.currentTextChanged.connect(self._signal_current)
        self.box.currentIndexChanged.connect(self._signal_current)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box)
        self.setEnabled(False)

    def setMRMLScene(self, scene):
        if scene is self._scene:
            return
        if self._scene:
            self._stop_observing()
        self._scene = scene
        if scene:
            # The priorities are those of Slicer's scene model, since they decide who hears of a change first.
            tags = [
                _observe_weakly(scene, Scene.NodeAddedEvent, self._add, 10.0),
                _observe_weakly(scene, Scene.NodeAboutToBeRemovedEvent, self._remove, -10.0),
                _observe_weakly(scene, Scene.EndImportEvent, self._refill, 0.0),
                _observe_weakly(scene, Scene.EndCloseEvent, self._refill, 0.0),
            ]
            self._stop_observing = functools.partial(_remove_observers, scene, tags)
            self.destroyed.connect(self._stop_observing)
        self._refill()
        self.setEnabled(scene is not None)

    def currentNode(self):
        return self._scene.GetNodeByID(self.currentNodeID()) if self.currentNodeID() else None

    def currentNodeID(self):
        return self.box.currentData() or ""

    def setCurrentNode(self, node):
        row = max(self.box.findData(node.GetID() if node else ""), 0 if self.noneEnabled else -1)
        # Slicer presses Enter in the list, which closes it under a user who is pointing at another row.
        if node and self.box.view().currentIndex().row() != row:
            self.box.hidePopup()
        self.box.setCurrentIndex(row)

    def nodeCount(self):
        return self.box.count() - self.noneEnabled if self._scene else 0

    def addNode(self, node_type):
        """What "Create new" in the list does."""
        if not (self.addEnabled and node_type in self.nodeTypes):
            raise LookupError(f"{self.objectName()} cannot create a {node_type}")
        node = self._scene.AddNewNodeByClass(node_type)
        self.setCurrentNode(node)
        return node

    def _signal_current(self):
        self.node_changed.emit(self.currentNode())

    def _lists(self, node):
        if node.GetHideFromEditors():
            return False
        if self.showChildNodeTypes:
            return any(node.IsA(node_type) for node_type in self.nodeTypes)
        return node.GetClassName() in self.nodeTypes

    def _add(self, node):
        if not self._scene.IsImporting() and self._lists(node):
            self.box.addItem(node.GetName(), node.GetID())

    def _remove(self, node):
        # Qt then selects a neighbouring row, even where None is allowed.
        if not self._scene.IsClosing():
            self.box.removeItem(self.box.findData(node.GetID()))

    def _refill(self, _data=None):
        self.box.clear()
        if self._scene:
            if self.noneEnabled:
                self.box.addItem(self.noneDisplay, "")
            for node in filter(self._lists, self._scene.GetNodes()):
                self.box.addItem(node.GetName(), node.GetID())


class qMRMLTableView(QtWidgets.QTableView):
    """Shows a table node, and follows its changes."""

    def __init__(self, parent=None):
        super().__init__(parent)
        self._node, self._tags = None, []
        self.setModel(QtGui.QStandardItemModel(self))
        self.verticalHeader().setDefaultSectionSize(22)

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        _remove_observers(self._node, self._tags)
        self._node = node
        if node:
            self._tags.append(_observe_weakly(node, vtk.vtkCommand.ModifiedEvent, self._refill, 0.0))
        self._refill()
        self.resizeColumnsToContents()

    def _refill(self, _data=None):
        self.model().clear()
        if table := self._node and self._node.GetTable():
            columns = range(table.GetNumberOfColumns())
            if self._node.GetUseColumnTitleAsColumnHeader():
                self.model().setHorizontalHeaderLabels([table.GetColumnName(column) for column in columns])
            for row in range(table.GetNumberOfRows()):
                self.model().appendRow([QtGui.QStandardItem(table.GetValue(row, c).ToString()) for c in columns])


def _observe_weakly(scene, event, method, priority):
    reference = weakref.WeakMethod(method)

    def notify(_scene, _event, node=None):
        if method := reference():
            method(node)

    if event in (Scene.NodeAddedEvent, Scene.NodeAboutToBeRemovedEvent):
        notify.CallDataType = vtk.VTK_OBJECT
    return scene.AddObserver(event, notify, priority)


def _remove_observers(scene, tags, *_signal_arguments):
    while tags:
        scene.RemoveObserver(tags.pop())
